import floodmark.streams.StreamsFilter;
import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Produced;

/** Copies a topic without its repeats: {@code java -cp JARS StreamsDedup.java BROKERS INPUT OUTPUT}. */
final class StreamsDedup {
    public static void main(String[] arguments) {
        StreamsBuilder builder = new StreamsBuilder();
        StreamsFilter.named("dedup")
                .stream(builder, arguments[1])
                .to(arguments[2], Produced.with(Serdes.ByteArray(), Serdes.ByteArray()));

        KafkaStreams streams = new KafkaStreams(builder.build(), new StreamsConfig(Map.of(
                StreamsConfig.APPLICATION_ID_CONFIG, "dedup-" + arguments[1],
                StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, arguments[0],
                StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2)));
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }
}

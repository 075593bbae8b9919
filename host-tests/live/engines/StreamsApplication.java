import floodmark.streams.StreamsFilter;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.processor.TimestampExtractor;

/** Filters each TOPIC into TOPIC-out: {@code StreamsApplication PROPERTIES TOPIC...}. */
public final class StreamsApplication {
    private static final long PAUSE_NANOS = 50_000_000;

    /** Holds the thread before a record for as long as there is a file {@code stall-TOPIC-PARTITION-OFFSET}. */
    public static final class Stalling implements TimestampExtractor {
        @Override
        public long extract(ConsumerRecord<Object, Object> record, long partitionTime) {
            Path file = Path.of("stall-" + record.topic() + "-" + record.partition() + "-" + record.offset());
            if (Files.exists(file)) {
                System.out.println("held by " + file);
            }
            while (Files.exists(file)) {
                LockSupport.parkNanos(PAUSE_NANOS);
            }
            return record.timestamp();
        }
    }

    /** Runs until it is killed, or ends with status 1 when Streams gives up. */
    public static void main(String[] arguments) throws IOException {
        Properties properties = new Properties();
        try (Reader file = Files.newBufferedReader(Path.of(arguments[0]))) {
            properties.load(file);
        }
        properties.put(StreamsConfig.DEFAULT_TIMESTAMP_EXTRACTOR_CLASS_CONFIG, Stalling.class);

        StreamsBuilder builder = new StreamsBuilder();
        StreamsFilter.named("dedup")
                .stream(builder, List.of(arguments).subList(1, arguments.length))
                .to((key, value, from) -> from.topic() + "-out", Produced.with(Serdes.ByteArray(), Serdes.ByteArray()));

        KafkaStreams streams = new KafkaStreams(builder.build(), properties);
        streams.start();
        while (streams.state() != KafkaStreams.State.ERROR) {
            LockSupport.parkNanos(PAUSE_NANOS);
        }
        System.exit(1);
    }
}

package floodmark.streams;

import floodmark.Filter;
import floodmark.MemoryStore;
import floodmark.Schemas;
import floodmark.Settings;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Named;

/**
 * Reads topics into a topology without their repeats. It is immutable: each {@code with} returns a copy.
 *
 * <pre>{@code
 * StreamsFilter.named("dedup").stream(builder, "shop.public.orders").to("orders");
 * }</pre>
 *
 * <p>It loses no change under {@code at_least_once}, and is exact under {@code exactly_once_v2}. It makes the source
 * itself, since it is safe only where each record still has its own bytes and offset.
 */
public final class StreamsFilter {
    private final String name;
    private final Settings settings;
    private final Schemas schemas;

    private StreamsFilter(String name, Settings settings, Schemas schemas) {
        this.name = Objects.requireNonNull(name, "name");
        this.settings = Objects.requireNonNull(settings, "settings");
        this.schemas = schemas;
    }

    /** Names the processor, its store and so its changelog. Keep the name from one release to the next. */
    public static StreamsFilter named(String name) {
        return new StreamsFilter(name, Settings.defaults(), null);
    }

    /** Gives settings. The window and the history are bounds for the whole process, which its tasks share. */
    public StreamsFilter withSettings(Settings given) {
        return new StreamsFilter(name, given, schemas);
    }

    /** Gives the schemas of Avro and Protobuf records. Each stream thread may call it. */
    public StreamsFilter withSchemas(Schemas given) {
        return new StreamsFilter(name, settings, given);
    }

    /** Returns the records of the topics that pass, as they came, with tombstones, headers and timestamps. */
    public KStream<byte[], byte[]> stream(StreamsBuilder builder, String... topics) {
        return stream(builder, List.of(topics));
    }

    /** The same, for a collection of topics. */
    public KStream<byte[], byte[]> stream(StreamsBuilder builder, Collection<String> topics) {
        return filter(builder, builder.stream(topics, asBytes()));
    }

    /** The same, for the topics that match a pattern. */
    public KStream<byte[], byte[]> stream(StreamsBuilder builder, Pattern topics) {
        return filter(builder, builder.stream(topics, asBytes()));
    }

    private Consumed<byte[], byte[]> asBytes() {
        return Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()).withName(name + "-source");
    }

    private KStream<byte[], byte[]> filter(StreamsBuilder builder, KStream<byte[], byte[]> source) {
        // Under at-least-once the changelog can get ahead of the output. Under exactly-once it cannot, and the flag
        // changes no verdict; but it must stay on for an application that crashed and was then switched over.
        Settings safe = settings.withBrokerReplays(true).withTruncatesByPartition(true).withScratch(false);
        // A wrong setting or platform shows now, and not in a stream thread.
        Filter.open(new MemoryStore(), safe).close();
        builder.addStateStore(new FilterStoreBuilder(name, safe, schemas));
        return source.processValues(() -> new FilterProcessor(name), Named.as(name), name);
    }
}

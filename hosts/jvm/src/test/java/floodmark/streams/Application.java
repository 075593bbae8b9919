package floodmark.streams;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import floodmark.BrokerRecord;
import floodmark.Store;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.test.TestRecord;

/** One task in Streams' test driver, which numbers each topic's records from 0, and commits after each. */
final class Application implements AutoCloseable {
    static final StreamsFilter FILTER = StreamsFilter.named("dedup");
    static final Map<String, Object> AT_LEAST_ONCE = Map.of();
    static final Map<String, Object> EXACTLY_ONCE = Map.of("processing.guarantee", "exactly_once_v2");

    final TopologyTestDriver driver;

    Application(StreamsFilter filter, Map<String, Object> config, List<BrokerRecord> input) {
        StreamsBuilder builder = new StreamsBuilder();
        filter.stream(builder, input.stream().map(BrokerRecord::topic).distinct().toList())
                .to("out", Produced.with(Serdes.ByteArray(), Serdes.ByteArray()));
        Properties properties = new Properties();
        properties.putAll(config);
        properties.put(StreamsConfig.APPLICATION_ID_CONFIG, "app");
        // Otherwise each driver warns that it is off.
        properties.put("processing.exception.handler.global.enabled", true);
        driver = new TopologyTestDriver(builder.build(), properties);
    }

    /** Shows all of each record that a filter must leave as it is. */
    static List<String> shown(List<BrokerRecord> records) {
        return records.stream().map(record -> show(asSent(record))).toList();
    }

    /** Returns the output, as {@link #shown} would. */
    List<String> pipe(List<BrokerRecord> records) {
        for (BrokerRecord record : records) {
            driver.createInputTopic(record.topic(), new ByteArraySerializer(), new ByteArraySerializer())
                    .pipeInput(asSent(record));
        }
        return read("out").stream().map(Application::show).toList();
    }

    /** Returns what has been written to the changelog since the last call. */
    List<Store.Step> changelog() {
        return read("app-dedup-changelog").stream().map(it -> new Store.Step(it.key(), it.value())).toList();
    }

    /** Stands in for a restore, which the test driver never does. */
    Application restore(List<Store.Step> changelog) {
        store().pairs().write(changelog);
        return this;
    }

    FilterStore store() {
        return (FilterStore) driver.getAllStateStores().get("dedup");
    }

    @Override
    public void close() {
        driver.close();
    }

    private List<TestRecord<byte[], byte[]>> read(String topic) {
        return driver.createOutputTopic(topic, new ByteArrayDeserializer(), new ByteArrayDeserializer())
                .readRecordsToList();
    }

    private static TestRecord<byte[], byte[]> asSent(BrokerRecord record) {
        RecordHeaders headers = new RecordHeaders();
        record.headers().forEach(header -> headers.add(header.name(), header.value()));
        return new TestRecord<>(record.key(), record.value(), headers, Long.valueOf(record.timestampMs().orElse(1)));
    }

    private static String show(TestRecord<byte[], byte[]> record) {
        List<String> parts = new ArrayList<>(List.of(text(record.key()), text(record.value())));
        record.headers().forEach(header -> parts.add(header.key() + "=" + text(header.value())));
        return record.timestamp() + " " + parts;
    }

    private static String text(byte[] bytes) {
        return bytes == null ? "null" : new String(bytes, ISO_8859_1);
    }
}

package floodmark.streams;

import floodmark.BrokerRecord;
import floodmark.Header;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.processor.api.RecordMetadata;

/** Forwards the records that the task's filter passes. */
final class FilterProcessor implements FixedKeyProcessor<byte[], byte[], byte[]> {
    /** A task without records has no commits, and must still make room for tasks that have come since. */
    private static final Duration IDLE_CHECK = Duration.ofSeconds(30);

    private final String storeName;
    private FixedKeyProcessorContext<byte[], byte[]> context;
    private FilterStore store;

    FilterProcessor(String storeName) {
        this.storeName = storeName;
    }

    @Override
    public void init(FixedKeyProcessorContext<byte[], byte[]> given) {
        context = given;
        store = context.getStateStore(storeName);
        // A restore comes before this, and may have changed the pairs under an open filter.
        store.clearCache();
        context.schedule(IDLE_CHECK, PunctuationType.WALL_CLOCK_TIME, now -> store.flushIfShareHasChanged());
    }

    @Override
    public void process(FixedKeyRecord<byte[], byte[]> record) {
        RecordMetadata place = context.recordMetadata().orElseThrow();
        List<Header> headers = new ArrayList<>();
        record.headers().forEach(header -> headers.add(new Header(header.key(), header.value())));
        BrokerRecord delivered = BrokerRecord.of(record.key(), record.value())
                .at(place.topic(), place.partition(), place.offset())
                .withTimestampMs(record.timestamp())
                .withHeaders(headers);
        if (store.passes(delivered)) {
            context.forward(record);
        }
    }
}

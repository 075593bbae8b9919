package floodmark;

import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * What a broker delivers. Give a record its real partition and offset, or none. Its arrays are not copied.
 *
 * <pre>{@code
 * BrokerRecord.of(key, value).at("orders", 0, 41).withTimestampMs(time).withHeaders(headers)
 * }</pre>
 */
public final class BrokerRecord {
    private static final int NO_PARTITION = -1;
    private static final long NO_NUMBER = Long.MIN_VALUE;

    private final String topic;
    private final int partition;
    private final long offset;
    private final long timestampMs;
    private final byte[] key;
    private final byte[] value;
    private final List<Header> headers;

    private BrokerRecord(
            String topic, int partition, long offset, long timeMs, byte[] key, byte[] value, List<Header> headers) {
        this.topic = Objects.requireNonNull(topic, "topic");
        this.partition = partition;
        this.offset = offset;
        this.timestampMs = timeMs;
        this.key = key;
        this.value = value;
        this.headers = headers;
    }

    /** Returns a bare value as a record. Null is a tombstone. */
    public static BrokerRecord of(byte[] value) {
        return of(null, value);
    }

    /** Returns a record with a key and a value, either of which may be null. */
    public static BrokerRecord of(byte[] key, byte[] value) {
        return new BrokerRecord("", NO_PARTITION, NO_NUMBER, NO_NUMBER, key, value, List.of());
    }

    /** Returns this record with a topic, a partition and an offset. */
    public BrokerRecord at(String topic, int partition, long offset) {
        return withTopic(topic).withPartition(partition).withOffset(offset);
    }

    /** Returns this record with a topic. */
    public BrokerRecord withTopic(String topic) {
        return new BrokerRecord(topic, partition, offset, timestampMs, key, value, headers);
    }

    /** Returns this record with a partition. Records that give none are read as one partition. */
    public BrokerRecord withPartition(int partition) {
        InvalidException.unlessAtLeast(0, partition, "the partition");
        return new BrokerRecord(topic, partition, offset, timestampMs, key, value, headers);
    }

    /** Returns this record with an offset. Kafka's -1 for "unknown" is refused: leave the offset out. */
    public BrokerRecord withOffset(long offset) {
        InvalidException.unlessAtLeast(0, offset, "the offset");
        return new BrokerRecord(topic, partition, offset, timestampMs, key, value, headers);
    }

    /** Returns this record with the broker's timestamp, in milliseconds since 1970 UTC. */
    public BrokerRecord withTimestampMs(long timestampMs) {
        InvalidException.unlessAtLeast(NO_NUMBER + 1, timestampMs, "the timestamp");
        return new BrokerRecord(topic, partition, offset, timestampMs, key, value, headers);
    }

    /** Returns this record with headers. */
    public BrokerRecord withHeaders(List<Header> headers) {
        return new BrokerRecord(topic, partition, offset, timestampMs, key, value, List.copyOf(headers));
    }

    /** Returns the topic, which is empty if it is not known. */
    public String topic() {
        return topic;
    }

    /** Returns the partition. */
    public OptionalInt partition() {
        return partition == NO_PARTITION ? OptionalInt.empty() : OptionalInt.of(partition);
    }

    /** Returns the offset. */
    public OptionalLong offset() {
        return offset == NO_NUMBER ? OptionalLong.empty() : OptionalLong.of(offset);
    }

    /** Returns the broker's timestamp. */
    public OptionalLong timestampMs() {
        return timestampMs == NO_NUMBER ? OptionalLong.empty() : OptionalLong.of(timestampMs);
    }

    /** Returns the key, or null. */
    public byte[] key() {
        return key;
    }

    /** Returns the value, or null. */
    public byte[] value() {
        return value;
    }

    /** Returns the headers. */
    public List<Header> headers() {
        return headers;
    }
}

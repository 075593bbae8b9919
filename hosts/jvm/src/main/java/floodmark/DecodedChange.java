package floodmark;

import java.util.Objects;

/**
 * A change that the caller has decoded itself.
 *
 * @param record where it was delivered, and its key; the value and headers are not read
 * @param source names the log; positions compare only within one
 * @param content bytes that are the same in a copy, and differ between two changes wherever they can
 */
public record DecodedChange(
        BrokerRecord record, String source, Position position, Operation operation, byte[] content) {
    /**
     * A place in a database's log. Each number is unsigned, as in {@link Long#compareUnsigned}.
     *
     * @param commit orders transactions as they are delivered; 0 if the address does that, or nothing does
     * @param address where the change was logged
     * @param tie tells apart positions that share an address
     */
    public record Position(long commit, long address, long tie) {
    }

    /** What a change does. */
    public enum Operation {
        /** An insert, an update or a snapshot's read. */
        WRITE,
        /** A delete. */
        DELETE,
        /** A truncate. */
        TRUNCATE
    }

    /** Refuses null. */
    public DecodedChange {
        Objects.requireNonNull(record, "record");
        Objects.requireNonNull(source, "source");
        Objects.requireNonNull(position, "position");
        Objects.requireNonNull(operation, "operation");
        Objects.requireNonNull(content, "content");
    }

    static void write(Encoder to, DecodedChange it) {
        to.text(it.source).signed(it.position.commit).signed(it.position.address).signed(it.position.tie);
        to.unsigned(it.operation.ordinal()).bytes(it.content);
    }
}

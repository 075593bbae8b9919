package floodmark;

import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Where a record sits in its broker's log, by the rules of Venice's {@code VeniceChangeCoordinate}.
 *
 * <p>It is not {@link Comparable}: {@link #compare} is no total order, and does not agree with {@link #equals}.
 */
public final class Coordinate {
    /** A place within one partition. */
    public sealed interface Position {
    }

    /** A Kafka offset, at least -1. */
    public record Offset(long offset) implements Position {
    }

    /** An end of the partition. */
    public enum End implements Position {
        /** Below every other position. */
        EARLIEST,
        /** Above every other position. */
        LATEST
    }

    /** Bytes that only a Venice plug-in understands. The type is none of 0, -1 and -2. */
    public record Plugin(int typeId, byte[] bytes) implements Position {
        /** Copies the bytes. */
        public Plugin {
            bytes = bytes.clone();
        }

        @Override
        public byte[] bytes() {
            return bytes.clone();
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof Plugin plugin && typeId == plugin.typeId && Arrays.equals(bytes, plugin.bytes);
        }

        @Override
        public int hashCode() {
            return Objects.hash(typeId, Arrays.hashCode(bytes));
        }
    }

    /** What a text holds. There is a warning if the text breaks off after its position, and so reads as version 1. */
    public record Decoded(Coordinate coordinate, int version, Optional<String> warning) {
    }

    private static final int NEWEST_VERSION = 3;
    private static Instance shared;

    private final String topic;
    private final int partition;
    private final Position position;
    private final Long sequenceId;
    private final String factory;

    private Coordinate(String topic, int partition, Position position, Long sequenceId, String factory) {
        this.topic = topic;
        this.partition = partition;
        this.position = Objects.requireNonNull(position, "position");
        this.sequenceId = sequenceId;
        this.factory = factory;
    }

    /** Returns the coordinate of a Kafka offset. */
    public static Coordinate of(String topic, int partition, long offset) {
        return of(topic, partition, new Offset(offset));
    }

    /** Checks the parts, and returns them as a coordinate. */
    public static Coordinate of(String topic, int partition, Position position) {
        return read(new Coordinate(topic, partition, position, null, null).ask(Call.CREATE));
    }

    /** Reads a text that Venice or {@link #encode} wrote. */
    public static Decoded decode(String text) {
        Decoder answer = call(Call.DECODE.with().text(text));
        return new Decoded(read(answer), answer.count(), answer.optional(Decoder::text));
    }

    /** Decodes a text into one line of JSON. */
    public static String textToJson(String text) {
        return call(Call.TEXT_TO_JSON.with().text(text)).text();
    }

    /** Encodes such JSON. {@code topic}, {@code partition} and {@code offset} are enough. */
    public static String jsonToText(String json) {
        return call(Call.JSON_TO_TEXT.with().text(json)).text();
    }

    /** Returns this coordinate with the number that a consumer gave the record. -1 is none. */
    public Coordinate withSequenceId(long id) {
        return read(new Coordinate(topic, partition, position, id, null).ask(Call.CREATE)).withFactory(factory);
    }

    /** Returns this coordinate with the class that reads its position, or null. A plug-in needs one to be encoded. */
    public Coordinate withFactory(String className) {
        return new Coordinate(topic, partition, position, sequenceId, className);
    }

    /** Returns the topic. */
    public String topic() {
        return topic;
    }

    /** Returns the partition. */
    public int partition() {
        return partition;
    }

    /** Returns the position. */
    public Position position() {
        return position;
    }

    /** Returns the number that a consumer gave the record. */
    public OptionalLong sequenceId() {
        return sequenceId == null ? OptionalLong.empty() : OptionalLong.of(sequenceId);
    }

    /** Returns the class that reads the position. */
    public Optional<String> factory() {
        return Optional.ofNullable(factory);
    }

    /** Returns the Venice store that the topic belongs to, or an empty text. */
    public String storeName() {
        return call(Call.STORE_NAME.with().text(topic)).text();
    }

    /** Returns -1, 0 or 1 as this is before, level with or after another of the same partition number. */
    public int compare(Coordinate other) {
        return (int) askWith(Call.COMPARE, other).signed();
    }

    /** Returns the text that Venice now writes. */
    public String encode() {
        return encode(NEWEST_VERSION);
    }

    /** Returns the text that Venice writes in version 1, 2 or 3. */
    public String encode(int version) {
        if (version < 1 || version > NEWEST_VERSION) {
            throw new InvalidException("the version is " + version + "; it must be 1, 2 or 3");
        }
        return call(Call.ENCODE.with().value(this, Coordinate::write).unsigned(version)).text();
    }

    /** Returns 64 bits that equal coordinates share, on every host and in every run. */
    public long stableHash() {
        return ask(Call.HASH).unsigned();
    }

    /** Says whether topic, partition and position are the same. */
    @Override
    public boolean equals(Object other) {
        return other instanceof Coordinate coordinate && askWith(Call.EQUAL, coordinate).bool();
    }

    @Override
    public int hashCode() {
        return Long.hashCode(stableHash());
    }

    /** Returns Venice's readable form. */
    @Override
    public String toString() {
        return ask(Call.DISPLAY).text();
    }

    private Decoder ask(Call call) {
        return call(call.with().value(this, Coordinate::write));
    }

    private Decoder askWith(Call call, Coordinate other) {
        return call(call.with().value(this, Coordinate::write).value(other, Coordinate::write));
    }

    private static synchronized Decoder call(Encoder call) {
        if (shared == null || shared.hasTrapped()) {
            shared = State.start(Location.of(new MemoryStore()), null);
        }
        return shared.call(call);
    }

    private static Coordinate read(Decoder from) {
        return new Coordinate(from.text(), (int) from.signed(), readPosition(from),
                from.optional(Decoder::signed).orElse(null), from.optional(Decoder::text).orElse(null));
    }

    private static Position readPosition(Decoder from) {
        return switch (from.count()) {
            case 0 -> new Offset(from.signed());
            case 1 -> End.EARLIEST;
            case 2 -> End.LATEST;
            default -> new Plugin((int) from.signed(), from.bytes());
        };
    }

    private static void write(Encoder to, Coordinate it) {
        to.text(it.topic).signed(it.partition);
        if (it.position instanceof Offset kafka) {
            to.unsigned(0).signed(kafka.offset);
        } else if (it.position instanceof Plugin plugin) {
            to.unsigned(3).signed(plugin.typeId).bytes(plugin.bytes);
        } else {
            to.unsigned(it.position == End.EARLIEST ? 1 : 2);
        }
        to.nullable(it.sequenceId, Encoder::signed).nullable(it.factory, Encoder::text);
    }
}

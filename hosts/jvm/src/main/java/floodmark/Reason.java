package floodmark;

import java.util.Locale;

/** Why a record passes or is dropped. Only {@link #REPEAT} and {@link #BELOW_MARK} are dropped. */
public enum Reason {
    /** It has not passed before. */
    NEW,
    /** It has passed before. */
    REPEAT,
    /** It lies below the highest position seen, and the strategy goes by order. */
    BELOW_MARK,
    /** It equals an earlier change at its position, and may be a copy or as real as that one. */
    TWIN,
    /** It has passed before, but a possible old copy has passed since, and the sink must catch up. */
    IN_DOUBT,
    /** It is unknown, and older than the window. */
    BEFORE_WINDOW,
    /** It is unknown, yet a later change has passed. */
    OUT_OF_ORDER,
    /** More changes share its position than the window can count. */
    VISIT_TOO_LONG,
    /** It has no key, so it may be the twin or the copy of a record on another partition. */
    NO_KEY,
    /** It has no position, or no known operation. */
    NO_POSITION,
    /** It is a snapshot's read without a position, or of a snapshot that has started again. */
    SNAPSHOT,
    /** It is a heartbeat. */
    HEARTBEAT,
    /** It is a tombstone or a flattened delete, and the record before it does not name it. */
    LONE_TOMBSTONE,
    /** It cannot be read. */
    UNREADABLE,
    /** Its connector is not known. */
    UNKNOWN_CONNECTOR,
    /** Its connector writes nothing that could prove a repeat. */
    NO_PROOF,
    /** Its Avro schema is unknown. */
    UNKNOWN_SCHEMA,
    /** The broker has delivered this very record before, and its output may have been lost. */
    BROKER_REPLAY,
    /** Its topic, partition or source is past one of the filter's limits. */
    OVER_LIMIT,
    /** The strategy is {@code none}. */
    NOT_FILTERED;

    private static final Reason[] ALL = values();

    private final String label = name().toLowerCase(Locale.ROOT).replace('_', '-');

    static Reason numbered(int number) {
        return ALL[number];
    }

    /** Says whether a record with this reason passes. */
    public boolean passes() {
        return this != REPEAT && this != BELOW_MARK;
    }

    /** Returns the name that the program and the manual use, such as {@code in-doubt}. */
    @Override
    public String toString() {
        return label;
    }
}

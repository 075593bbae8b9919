package floodmark;

import java.io.Serializable;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Collectors;

/** What a filter drops. */
public final class Strategy implements Serializable {
    /** A proven repeat of a change in the window, or in the history behind it. */
    public static final Strategy WINDOW = new Strategy(Kind.WINDOW, List.of());
    /** A change below the highest position seen, and a repeat at it. <b>This loses changes that come late.</b> */
    public static final Strategy ORDERED = new Strategy(Kind.ORDERED, List.of());
    /** A proven repeat of any earlier change: the history has no bound. */
    public static final Strategy FULL = new Strategy(Kind.FULL, List.of());
    /** Nothing. */
    public static final Strategy NONE = new Strategy(Kind.NONE, List.of());

    private static final long serialVersionUID = 1L;

    private enum Kind { WINDOW, ORDERED, FULL, FULL_IN_RANGE, NONE }

    private final Kind kind;
    /** For a range: its start, its end and, if given, the start of its pad. */
    private final long[] timesMs;

    private Strategy(Kind kind, List<Instant> times) {
        this.kind = kind;
        timesMs = times.stream().mapToLong(Strategy::toMs).toArray();
    }

    /** As {@link #FULL} for records whose broker timestamp is in the range or unknown, and else as {@link #ORDERED}. */
    public static Strategy fullInRange(Instant start, Instant end) {
        return new Strategy(Kind.FULL_IN_RANGE, List.of(start, end));
    }

    /** The same, with changes remembered from {@code padStart} on, and not from an hour before the start. */
    public static Strategy fullInRange(Instant start, Instant end, Instant padStart) {
        return new Strategy(Kind.FULL_IN_RANGE, List.of(start, end, padStart));
    }

    private static long toMs(Instant time) {
        try {
            return time.toEpochMilli();
        } catch (ArithmeticException tooFar) {
            throw new InvalidException("the time " + time + " does not fit in 64 bits of milliseconds");
        }
    }

    static Strategy read(Decoder from) {
        Kind kind = Kind.values()[from.count()];
        if (kind != Kind.FULL_IN_RANGE) {
            return new Strategy(kind, List.of());
        }
        return fullInRange(Instant.ofEpochMilli(from.signed()), Instant.ofEpochMilli(from.signed()),
                Instant.ofEpochMilli(from.optionalSigned().orElseThrow()));
    }

    static void write(Encoder to, Strategy strategy) {
        long[] times = strategy.timesMs;
        to.unsigned(strategy.kind.ordinal());
        if (strategy.kind == Kind.FULL_IN_RANGE) {
            to.signed(times[0]).signed(times[1]).nullable(times.length > 2 ? times[2] : null, Encoder::signed);
        }
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Strategy strategy && kind == strategy.kind && Arrays.equals(timesMs, strategy.timesMs);
    }

    @Override
    public int hashCode() {
        return Objects.hash(kind, Arrays.hashCode(timesMs));
    }

    /** Returns the name that the program and the manual use, and any times. */
    @Override
    public String toString() {
        return kind.name().toLowerCase(Locale.ROOT).replace('_', '-')
                + Arrays.stream(timesMs).mapToObj(ms -> " " + Instant.ofEpochMilli(ms)).collect(Collectors.joining());
    }
}

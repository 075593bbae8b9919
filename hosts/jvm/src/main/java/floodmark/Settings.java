package floodmark;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * How a filter judges. It is immutable: each {@code with} returns a copy. Opening a filter checks the values.
 *
 * <pre>{@code
 * Settings.defaults().withWindow(200_000).withPartitions(1)
 * }</pre>
 */
public final class Settings implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final int DEFAULT_WINDOW = 1_000_000;

    /** What is done with the records that pass. */
    public enum Sink {
        /** They are applied by key, so a repeat passes again wherever dropping it could leave an old row. */
        KEYED,
        /** They are only added up or sent on, so every proven repeat is dropped. */
        APPEND
    }

    private String stream = "default";
    private Strategy strategy = Strategy.WINDOW;
    private int window = DEFAULT_WINDOW;
    private boolean truncatesByPartition;
    private boolean brokerReplays;
    private boolean gapsHideRecords;
    private Long memoryLimitBytes;
    private final TreeMap<String, String> named = new TreeMap<>();

    private Settings() {
    }

    /** Returns the program's defaults. */
    public static Settings defaults() {
        return new Settings();
    }

    /** Keeps this state apart from others in the same store. The default is the program's, {@code default}. */
    public Settings withStream(String name) {
        return changed(copy -> copy.stream = Objects.requireNonNull(name, "stream"));
    }

    /** Says what is dropped. On stored state it may change only from {@code WINDOW} to {@code FULL}. */
    public Settings withStrategy(Strategy choice) {
        return changed(copy -> copy.strategy = Objects.requireNonNull(choice, "strategy"));
    }

    /** Holds so many changes in memory, over all partitions: 1 to 30,000,000. The default is 1,000,000. */
    public Settings withWindow(int changes) {
        InvalidException.unlessAtLeast(1, changes, "the window");
        return changed(copy -> copy.window = changes);
    }

    /** Says that even a MongoDB key may name several documents. */
    public Settings withKeysNotUnique(boolean isSo) {
        return with("keys-not-unique", String.valueOf(isSo));
    }

    /** Lets no drop rest on another partition's state, so that partitions can move between filters. */
    public Settings withTruncatesByPartition(boolean isSo) {
        return changed(copy -> copy.truncatesByPartition = isSo);
    }

    /** Says that commits can get ahead of the output. A record met again at its own offset gets its earlier verdict. */
    public Settings withBrokerReplays(boolean isSo) {
        return changed(copy -> copy.brokerReplays = isSo);
    }

    /** Says that a gap in the offsets may hide records that another filter passed. */
    public Settings withGapsHideRecords(boolean isSo) {
        return changed(copy -> copy.gapsHideRecords = isSo);
    }

    /** Says how many partitions each topic has that has no count of its own. A false 1 can lose rows without a key. */
    public Settings withPartitions(int count) {
        return with("partitions", String.valueOf(count));
    }

    /** Keeps so many changes in the store behind the window. The default is {@link Store#defaultHistory}. */
    public Settings withHistory(long changes) {
        return with("history", String.valueOf(changes));
    }

    /** Says what is done with the records that pass. */
    public Settings withSink(Sink sink) {
        return with("sink", sink.name().toLowerCase(Locale.ROOT));
    }

    /** Says that the state will not be opened again, so that a commit stores only the history. */
    public Settings withScratch(boolean isSo) {
        return with("scratch", String.valueOf(isSo));
    }

    /** Knows a record that is read again at its own offset this far back. A host that never rereads says 0. */
    public Settings withRereadDepth(long offsets) {
        return with("reread-depth", String.valueOf(offsets));
    }

    /** Leaves places that differ in a copy out of every comparison. Each is a JSON pointer or {@code header:NAME}. */
    public Settings withIgnore(String... places) {
        return with("ignore", asJson(places));
    }

    /** Says where a stream that is not Debezium's holds its position, in one part or two. */
    public Settings withPosition(String... places) {
        return with("position", asJson(places));
    }

    /** Says where such a stream holds an event id. */
    public Settings withEventId(String place) {
        return with("event-id", place);
    }

    /** Names a tool, in place of a position and an event id. */
    public Settings withPreset(String name) {
        return with("preset", name);
    }

    /** Caps the component's memory. The default is 1 GiB, and 200 bytes for each change of the window. */
    public Settings withMemoryLimitBytes(long bytes) {
        InvalidException.unlessAtLeast(1, bytes, "the memory limit");
        return changed(copy -> copy.memoryLimitBytes = bytes);
    }

    /** Sets one of the WIT's named settings from text, such as {@code with("reread-depth", "0")}. */
    public Settings with(String name, String value) {
        return changed(copy -> copy.named.put(name, Objects.requireNonNull(value, name)));
    }

    /** Returns the stream's name. */
    public String stream() {
        return stream;
    }

    /** Returns the strategy. */
    public Strategy strategy() {
        return strategy;
    }

    /** Returns the number of changes held in memory. */
    public int window() {
        return window;
    }

    /** Returns a named setting as text, if it has been set. */
    public Optional<String> named(String name) {
        return Optional.ofNullable(named.get(name));
    }

    static void write(Encoder to, Settings it) {
        to.text(it.stream).value(it.strategy, Strategy::write).unsigned(it.window);
        to.bool(it.truncatesByPartition).bool(it.brokerReplays).bool(it.gapsHideRecords);
        to.named(it.named).nullable(it.memoryLimitBytes, Encoder::unsigned);
    }

    private Settings changed(Consumer<Settings> change) {
        Settings copy = new Settings();
        copy.stream = stream;
        copy.strategy = strategy;
        copy.window = window;
        copy.truncatesByPartition = truncatesByPartition;
        copy.brokerReplays = brokerReplays;
        copy.gapsHideRecords = gapsHideRecords;
        copy.memoryLimitBytes = memoryLimitBytes;
        copy.named.putAll(named);
        change.accept(copy);
        return copy;
    }

    /** A place may hold a comma, so a list of them goes as JSON. */
    private static String asJson(String... places) {
        return Arrays.stream(places)
                .map(place -> place.chars().mapToObj(Settings::escape).collect(Collectors.joining("", "\"", "\"")))
                .collect(Collectors.joining(",", "[", "]"));
    }

    private static String escape(int unit) {
        return unit < ' ' || unit == '"' || unit == '\\' ? String.format("\\u%04x", unit) : String.valueOf((char) unit);
    }
}

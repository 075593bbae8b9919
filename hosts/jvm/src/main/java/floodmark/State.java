package floodmark;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** A store without a filter: for its views, and to inspect or reset its streams. */
public final class State implements AutoCloseable {
    private final Instance instance;

    State(Instance instance) {
        this.instance = instance;
    }

    /** Opens a state file as its one writer, and creates it if it is absent. */
    public static State open(Path file) {
        return open(file, null);
    }

    /** The same, with schemas for {@link #read}, or null for none. */
    public static State open(Path file, Schemas schemas) {
        return new State(start(Location.of(file), schemas));
    }

    /** Opens a store of your own, or a {@link MemoryStore}. */
    public static State open(Store store) {
        return open(store, null);
    }

    /** The same, with schemas for {@link #read}, or null for none. */
    public static State open(Store store, Schemas schemas) {
        return new State(start(Location.of(store), schemas));
    }

    /** Shows one commit of a file, beside its writer. Close it soon: it can hold up a writer that is starting. */
    public static State openReadOnly(Path file) {
        return new State(start(Location.toRead(file), null));
    }

    static Instance start(Location location, Schemas schemas) {
        return Instance.open(location, schemas, Call.OPEN_STATE.with().value(location, Location::write));
    }

    /** Returns where each partition of a stream stood at its last commit, by topic and partition. */
    public List<PartitionStatus> status(String stream) {
        return instance.call(Call.STATUS.with().text(stream)).list(PartitionStatus::read);
    }

    /** Returns how far back each partition's proof reached at its last commit, in the same order. */
    public List<PartitionReach> reach(String stream) {
        return instance.call(Call.REACH.with().text(stream)).list(PartitionReach::read);
    }

    /** Returns the last bookmark that was committed for a stream. */
    public Optional<byte[]> bookmark(String stream) {
        return instance.call(Call.BOOKMARK.with().text(stream)).optional(Decoder::bytes);
    }

    /** Forgets a topic of a stream that no filter has open, and says whether it was known. */
    public boolean reset(String stream, String topic) {
        return instance.call(Call.RESET.with().text(stream).text(topic)).bool();
    }

    /** Returns a view. Any name will do, and it needs no creating. It closes with this state. */
    public View view(String name) {
        return new View(instance, name);
    }

    /** Lists the views that have a watermark or remember rows, by name. */
    public List<View.Summary> views() {
        return instance.call(Call.VIEWS.with())
                .list(from -> new View.Summary(from.text(), from.unsigned(), from.optional(Watermark::read)));
    }

    /** Reads Debezium's records as changes to a view that is partitioned by {@code columns}. It stores nothing. */
    public List<Reading> read(List<String> columns, List<BrokerRecord> records) {
        Encoder call = Call.READ.with().list(columns, Encoder::text).bool(instance.hasSchemas());
        return instance.call(call, records).list(Reading::read);
    }

    /** Frees the state and its file. */
    @Override
    public void close() {
        instance.close();
    }
}

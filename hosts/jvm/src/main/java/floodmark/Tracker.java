package floodmark;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * Follows one view through a stream. Judge records, recompute what they leave, and then commit.
 *
 * <p>It remembers each key's partition, so a change needs no old row unless its key is new. After a crash, go on from
 * no later than the last commit.
 */
public final class Tracker implements AutoCloseable {
    private final Instance instance;
    private final View view;

    private Tracker(Location location, TrackerSettings settings, Schemas schemas) {
        Encoder opening = Call.OPEN_TRACKER.with().value(location, Location::write);
        instance = Instance.open(location, schemas, opening.value(settings, TrackerSettings::write));
        view = new View(instance, settings.view());
    }

    /** Opens a state file as its one writer, and creates it if it is absent. */
    public static Tracker open(Path file, TrackerSettings settings) {
        return open(file, settings, null);
    }

    /** The same, with the schemas of Avro and Protobuf records, or null for none. */
    public static Tracker open(Path file, TrackerSettings settings, Schemas schemas) {
        return new Tracker(Location.of(file), settings, schemas);
    }

    /** Opens a tracker on a store of your own, or on a {@link MemoryStore}. */
    public static Tracker open(Store store, TrackerSettings settings) {
        return open(store, settings, null);
    }

    /** The same, with the schemas of Avro and Protobuf records, or null for none. */
    public static Tracker open(Store store, TrackerSettings settings, Schemas schemas) {
        return new Tracker(Location.of(store), settings, schemas);
    }

    /** Returns for each of Debezium's records what is left to recompute, which may be no partitions. */
    public List<Reading> judge(List<BrokerRecord> records) {
        return instance.call(Call.TRACK.with().bool(instance.hasSchemas()), records).list(Reading::read);
    }

    /** Returns what is left of each change whose partitions the caller knows. */
    public List<Optional<Delta>> judgeChanges(List<Change> changes) {
        Encoder call = Call.TRACK_CHANGES.with().list(changes, Change::write);
        return instance.call(call).list(from -> from.optional(Delta::read));
    }

    /** Under {@link TrackerSettings#withGather}, returns all that is left since the last commit. */
    public Delta due() {
        return Delta.read(instance.call(Call.DUE.with()));
    }

    /** Says whether what waits for a commit takes all the memory that it should. */
    public boolean isFull() {
        return instance.call(Call.IS_FULL.with()).bool();
    }

    /** Stores the watermarks, and where the rows are. Call it once all that was left has been recomputed. */
    public void commit() {
        instance.call(Call.COMMIT.with().nullable(null, Encoder::bytes));
    }

    /** Forgets all that has been judged since the last commit. */
    public void rollback() {
        instance.call(Call.ROLLBACK.with());
    }

    /** Returns the view's least watermark, as of the last commit. */
    public Optional<Watermark> oldest() {
        return view.oldest();
    }

    /** Frees the tracker and its file, and does not commit. */
    @Override
    public void close() {
        instance.close();
    }
}

package floodmark;

import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * Takes the repeats out of one stream, which may have many topics and partitions.
 *
 * <p>Give each partition's records in order, write those that pass, and only then commit. A crash before the commit
 * costs repeats. A commit before the write can cost changes.
 *
 * <pre>{@code
 * try (Filter filter = Filter.open(Path.of("orders.state"))) {
 *     write(filter.passing(records));
 *     filter.commit();
 * }
 * }</pre>
 *
 * <p>Threads may share a filter, and their calls take turns. A commit stores what all of them have judged.
 */
public final class Filter implements AutoCloseable {
    private final Instance instance;
    private final State state;
    private final String stream;

    private Filter(Location location, Settings settings, Schemas schemas) {
        Encoder opening = Call.OPEN_FILTER.with().value(location, Location::write).value(settings, Settings::write);
        instance = Instance.open(location, schemas, opening);
        state = new State(instance);
        stream = settings.stream();
    }

    /** Opens a state file as its one writer, and creates it if it is absent. The program reads the same files. */
    public static Filter open(Path file) {
        return open(file, Settings.defaults());
    }

    /** The same, with settings. */
    public static Filter open(Path file, Settings settings) {
        return open(file, settings, null);
    }

    /** The same, with the schemas of Avro and Protobuf records, or null for none. */
    public static Filter open(Path file, Settings settings, Schemas schemas) {
        return new Filter(Location.of(file), settings, schemas);
    }

    /** Opens a filter on a store of your own, or on a {@link MemoryStore}. */
    public static Filter open(Store store) {
        return open(store, Settings.defaults());
    }

    /** The same, with settings. */
    public static Filter open(Store store, Settings settings) {
        return open(store, settings, null);
    }

    /** The same, with the schemas of Avro and Protobuf records, or null for none. */
    public static Filter open(Store store, Settings settings, Schemas schemas) {
        return new Filter(Location.of(store), settings, schemas);
    }

    /** Says how many partitions a topic has. Without a count, some repeats of rows without a key pass. */
    public void setPartitionCount(String topic, int count) {
        InvalidException.unlessAtLeast(1, count, "the partition count");
        instance.call(Call.SET_PARTITION_COUNT.with().text(topic).unsigned(count));
    }

    /** Returns a verdict for each record. What cannot be read passes. Later batches may be judged before a commit. */
    public Verdicts judge(List<BrokerRecord> records) {
        return new Verdicts(instance.call(Call.JUDGE.with().bool(instance.hasSchemas()), records));
    }

    /** Judges one record. A batch costs less for each. */
    public Verdict judge(BrokerRecord record) {
        return judge(List.of(record)).get(0);
    }

    /** Judges the records, and returns those that pass. */
    public List<BrokerRecord> passing(List<BrokerRecord> records) {
        return judge(records).passing(records);
    }

    /** Returns a verdict for each change, which may be of any origin. */
    public Verdicts judgeDecoded(List<DecodedChange> changes) {
        Encoder call = Call.JUDGE_DECODED.with().list(changes, DecodedChange::write);
        return new Verdicts(instance.call(call, changes.stream().map(DecodedChange::record).toList()));
    }

    /**
     * Judges the next piece of a dump, such as {@code kcat -J} writes. A piece may end anywhere: the start of a record
     * waits for its rest, or for {@code isLast}. After that, or a rollback, the next piece begins another dump.
     */
    public Sifted sift(byte[] piece, boolean isLast) {
        return sift(piece, 0, piece.length, isLast);
    }

    /** The same, for a part of an array. */
    public Sifted sift(byte[] bytes, int start, int length, boolean isLast) {
        Objects.checkFromIndexSize(start, length, bytes.length);
        Decoder answer = instance.call(Call.SIFT.with().bool(isLast).bool(instance.hasSchemas()), bytes, start, length);
        return new Sifted(answer.bytes(), answer.list(from -> Reason.numbered(from.count())));
    }

    /** Stores all that has been judged, in one write. Call it once the output is written. */
    public void commit() {
        commit(null);
    }

    /** The same, and stores a bookmark with it, unless that is null. */
    public void commit(byte[] bookmark) {
        instance.call(Call.COMMIT.with().nullable(bookmark, Encoder::bytes));
    }

    /** Forgets all that has been judged since the last commit. */
    public void rollback() {
        instance.call(Call.ROLLBACK.with());
    }

    /** Returns the notices since the last call, at most 64. */
    public List<Notice> takeNotices() {
        return instance.call(Call.TAKE_NOTICES.with()).list(from -> new Notice(from.text(), from.text(), from.text()));
    }

    /** Returns the filter's figures. */
    public Stats stats() {
        Decoder answer = instance.call(Call.STATS.with());
        return new Stats(Counters.read(answer), answer.count(), answer.count());
    }

    /** Returns where each partition stood at the last commit, by topic and partition. */
    public List<PartitionStatus> status() {
        return state.status(stream);
    }

    /** Returns how far back each partition's proof reached at the last commit, in the same order. */
    public List<PartitionReach> reach() {
        return state.reach(stream);
    }

    /** Returns the last bookmark that was committed. */
    public Optional<byte[]> bookmark() {
        return state.bookmark(stream);
    }

    /** Returns a view whose watermarks are in the same store. It closes with the filter. */
    public View view(String name) {
        return state.view(name);
    }

    /** Frees the filter and its file, and does not commit. It waits for a call that another thread is in. */
    @Override
    public void close() {
        instance.close();
    }
}

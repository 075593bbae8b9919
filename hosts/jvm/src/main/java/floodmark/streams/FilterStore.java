package floodmark.streams;

import floodmark.BrokerRecord;
import floodmark.Filter;
import floodmark.InvalidException;
import floodmark.PartitionStatus;
import floodmark.Schemas;
import floodmark.Settings;
import floodmark.State;
import floodmark.StateException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.StreamsException;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.StateStoreContext;
import org.apache.kafka.streams.query.Position;
import org.apache.kafka.streams.state.internals.CacheFlushListener;
import org.apache.kafka.streams.state.internals.CachedStateStore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One task's filter, as a cache in front of its pairs. Streams has no public hook before a commit, but it flushes each
 * {@link CachedStateStore} then, inside the transaction if there is one.
 */
final class FilterStore implements StateStore, CachedStateStore<Void, Void> {
    private static final Logger LOG = LoggerFactory.getLogger(StreamsFilter.class);
    /** Active or standby, each takes an equal share of its window and history. */
    private static final Set<FilterStore> OPEN_STORES = ConcurrentHashMap.newKeySet();
    /** An early commit is safe, and keeps a long interval's changes from piling up. */
    private static final int MAX_UNCOMMITTED_RECORDS = 100_000;

    private final LoggedPairs pairs;
    private final Settings settings;
    private final Schemas schemas;
    private String label;
    private boolean isExactlyOnce;
    /** It opens at the first record, when the pairs have been restored. */
    private Filter filter;
    private int sharers;
    private int uncommittedRecords;
    /** The last offset in the restored pairs, of each topic that has had no record since. Null until it is read. */
    private Map<String, Long> restoredOffsets;
    private boolean doubtsGaps;
    private Exception failure;

    FilterStore(String name, Settings settings, Schemas schemas) {
        pairs = LoggedPairs.named(name);
        this.settings = settings;
        this.schemas = schemas;
    }

    @Override
    public void init(StateStoreContext context, StateStore root) {
        label = name() + " in task " + context.taskId();
        Object guarantee = context.appConfigs().get(StreamsConfig.PROCESSING_GUARANTEE_CONFIG);
        isExactlyOnce = StreamsConfig.EXACTLY_ONCE_V2.equals(guarantee);
        long partitions = number("partitions").orElse(Long.MAX_VALUE);
        if (context.taskId().partition() >= partitions) {
            throw new InvalidException(label + ": its settings give " + partitions + " as the count of partitions, "
                    + "and there are more; correct the count, or leave it out");
        }
        pairs.store().init(context, root);
        OPEN_STORES.add(this);
    }

    boolean passes(BrokerRecord record) {
        return stoppingOnFailure(() -> {
            if (uncommittedRecords >= MAX_UNCOMMITTED_RECORDS) {
                commitFilter();
            }
            try {
                return judge(record);
            } catch (StateException damage) {
                startAfresh(damage);
                return judge(record);
            }
        });
    }

    void flushIfShareHasChanged() {
        if (sharers != OPEN_STORES.size()) {
            flushCache();
        }
    }

    @Override
    public void flushCache() {
        stoppingOnFailure(() -> {
            commitFilter();
            return true;
        });
    }

    @Override
    public void clearCache() {
        closeFilter();
        restoredOffsets = null;
    }

    @Override
    public void close() {
        OPEN_STORES.remove(this);
        clearCache();
        failure = null;
        pairs.store().close();
    }

    LoggedPairs pairs() {
        return pairs;
    }

    private boolean judge(BrokerRecord record) {
        if (!isExactlyOnce && resumesAfterGap(record) && !doubtsGaps) {
            commitFilter();
            closeFilter();
            doubtsGaps = true;
        }
        if (filter == null) {
            sharers = OPEN_STORES.size();
            long history = number("history").orElse(pairs.defaultHistory());
            Settings share = settings.withWindow(Math.max(1, settings.window() / sharers));
            share = share.withHistory(history / sharers);
            filter = Filter.open(pairs, doubtsGaps ? share.withGapsHideRecords(true) : share, schemas);
        }
        uncommittedRecords++;
        return filter.judge(List.of(record)).passes(0);
    }

    /**
     * Without transactions, a task's former owner can write its old state over the new, which then lacks records that
     * have passed. Gaps count only until the next commit, since a source's transactions leave harmless ones.
     */
    private boolean resumesAfterGap(BrokerRecord record) {
        if (restoredOffsets == null) {
            try (State state = State.open(pairs)) {
                restoredOffsets = state.status(settings.stream()).stream()
                        .collect(Collectors.toMap(PartitionStatus::topic, it -> it.lastOffset().orElse(-1)));
            }
        }
        Long last = restoredOffsets.remove(record.topic());
        return last != null && record.offset().orElseThrow() > last + 1;
    }

    private void commitFilter() {
        if (uncommittedRecords > 0) {
            filter.commit();
            filter.takeNotices().forEach(notice -> LOG.warn("{}: {}", label, notice.message()));
            uncommittedRecords = 0;
        }
        if (doubtsGaps || sharers != OPEN_STORES.size()) {
            closeFilter();
        }
    }

    private void closeFilter() {
        if (filter != null) {
            filter.close();
        }
        filter = null;
        uncommittedRecords = 0;
        doubtsGaps = false;
    }

    /** The former owner's writes can also fall among the new one's, and leave no state that is whole. */
    private void startAfresh(StateException damage) {
        if (isExactlyOnce) {
            throw damage;
        }
        LOG.warn("{} starts afresh, so repeats of earlier changes will pass: {}", label, damage.getMessage());
        clearCache();
        pairs.deleteAll();
    }

    /**
     * An application's exception handler may skip a record that was never judged. So after one failure every call
     * fails, the flush too, and the task cannot commit its offsets.
     */
    private boolean stoppingOnFailure(BooleanSupplier work) {
        if (failure instanceof StreamsException actedOnByType) {
            throw actedOnByType;
        } else if (failure != null) {
            throw new StreamsException(label + " has failed, and going on could lose a change", failure);
        }
        try {
            return work.getAsBoolean();
        } catch (Exception cause) {
            failure = cause;
            throw cause;
        }
    }

    private Optional<Long> number(String name) {
        return settings.named(name).map(text -> Long.valueOf(text.replace("_", "")));
    }

    @Override
    public String name() {
        return pairs.store().name();
    }

    /** Nothing is on a disk. Streams needs this method before 4.3. */
    @Override
    @SuppressWarnings("deprecation")
    public void flush() {
    }

    @Override
    public boolean persistent() {
        return false;
    }

    @Override
    public boolean isOpen() {
        return pairs.store().isOpen();
    }

    @Override
    public Position getPosition() {
        return pairs.store().getPosition();
    }

    @Override
    public boolean setFlushListener(CacheFlushListener<Void, Void> listener, boolean sendOldValues) {
        return false;
    }
}

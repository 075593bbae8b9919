package floodmark.flink;

import floodmark.BrokerRecord;
import floodmark.Filter;
import floodmark.Schemas;
import floodmark.Settings;
import floodmark.Store;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One subtask's filter, with an equal share of the window and the history among those of its process. */
final class SharingFilter implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(FlinkFilter.class);
    /** A subtask counts from its first record, so one without partitions takes no share. */
    private static final AtomicInteger SHARERS = new AtomicInteger();
    /** A commit reaches only Flink's working state, so an early one is safe. It keeps changes from piling up. */
    private static final int MAX_UNCOMMITTED_RECORDS = 100_000;

    private final String label;
    private final Store store;
    private final Settings settings;
    private final Schemas schemas;
    private boolean isSharer;
    private Filter filter;
    private int sharersAtOpen;
    private int uncommittedRecords;

    SharingFilter(String label, Store store, Settings settings, Schemas schemas) {
        this.label = label;
        this.store = store;
        this.settings = settings;
        this.schemas = schemas;
    }

    /** Returns a named setting that a filter has accepted as a number. */
    static long number(Settings settings, String name, long otherwise) {
        return settings.named(name).map(text -> Long.valueOf(text.replace("_", ""))).orElse(otherwise);
    }

    boolean passes(BrokerRecord record) {
        if (uncommittedRecords >= MAX_UNCOMMITTED_RECORDS || hasOldShare()) {
            commit();
        }
        if (filter == null) {
            open();
        }
        uncommittedRecords++;
        return filter.judge(List.of(record)).passes(0);
    }

    /** Stores all that has been judged, and gives up a share that is out of date. */
    void commit() {
        if (uncommittedRecords > 0) {
            filter.commit();
            filter.takeNotices().forEach(notice -> LOG.warn("{}: {}", label, notice.message()));
            uncommittedRecords = 0;
        }
        if (hasOldShare()) {
            closeFilter();
        }
    }

    /** Returns the window that it holds in memory, or 0 while it holds none. */
    int window() {
        return filter == null ? 0 : filter.stats().window();
    }

    @Override
    public void close() {
        if (isSharer) {
            isSharer = false;
            SHARERS.decrementAndGet();
        }
        closeFilter();
    }

    private boolean hasOldShare() {
        return filter != null && sharersAtOpen != SHARERS.get();
    }

    private void open() {
        sharersAtOpen = isSharer ? SHARERS.get() : SHARERS.incrementAndGet();
        isSharer = true;
        int window = Math.max(1, settings.window() / sharersAtOpen);
        long history = number(settings, "history", store.defaultHistory()) / sharersAtOpen;
        filter = Filter.open(store, settings.withWindow(window).withHistory(history), schemas);
        LOG.info("{} has a window of {} changes, and a history of {}", label, window, history);
    }

    private void closeFilter() {
        if (filter != null) {
            filter.close();
            filter = null;
        }
    }
}

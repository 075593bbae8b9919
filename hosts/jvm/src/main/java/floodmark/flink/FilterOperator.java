package floodmark.flink;

import floodmark.BrokerRecord;
import floodmark.Filter;
import floodmark.InvalidException;
import floodmark.MemoryStore;
import floodmark.Settings;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Judges each record as it comes. It holds none back, so timestamps, watermarks and barriers keep their places. */
final class FilterOperator extends AbstractStreamOperator<BrokerRecord>
        implements OneInputStreamOperator<BrokerRecord, BrokerRecord> {
    private static final long serialVersionUID = 1L;

    private final String name;
    private final Settings settings;
    private final FlinkFilter.SerializableSchemas schemas;
    private transient SharingFilter filter;
    private transient long partitionCount;
    /** Since this run began: after a restore, a source may go back. */
    private transient Map<Object, Long> lastOffsets;

    FilterOperator(String name, Settings settings, FlinkFilter.SerializableSchemas schemas) {
        this.name = name;
        this.settings = settings;
        this.schemas = schemas;
    }

    @Override
    public void open() throws Exception {
        super.open();
        if (getContainingTask().getEnvironment().getJobType() == JobType.BATCH) {
            throw new InvalidException(name + ": a batch job sorts its records, which breaks a partition's order; "
                    + "set execution.runtime-mode to STREAMING, which also reads bounded input");
        }
        // A wrong setting or platform shows now, and not at the first record.
        Filter.open(new MemoryStore(), settings).close();
        partitionCount = SharingFilter.number(settings, "partitions", Long.MAX_VALUE);
        lastOffsets = new HashMap<>();
        String label = name + " in subtask " + getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
        KeyedPairs pairs = new KeyedPairs(getKeyedStateBackend(), getKeyedStateStore());
        filter = new SharingFilter(label, pairs, settings, schemas);
    }

    @Override
    public void processElement(StreamRecord<BrokerRecord> element) {
        checkPlace(element.getValue(), getCurrentKey());
        if (filter.passes(element.getValue())) {
            output.collect(element);
        }
    }

    /** Flink copies the keyed state just after this, and completes the checkpoint only once the sinks have written. */
    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        super.snapshotState(context);
        filter.commit();
    }

    /** A job without checkpoints logs its notices here. */
    @Override
    public void finish() throws Exception {
        filter.commit();
        super.finish();
    }

    @Override
    public void close() throws Exception {
        if (filter != null) {
            filter.close();
        }
        super.close();
    }

    int window() {
        return filter.window();
    }

    private void checkPlace(BrokerRecord record, Object partition) {
        if (record.partition().orElseThrow() >= partitionCount) {
            throw new InvalidException(name + ": its settings give " + partitionCount + " as the count of partitions, "
                    + "and a record is from " + partition + "; correct the count, or leave it out");
        }
        long offset = record.offset().orElseThrow();
        Long last = lastOffsets.put(partition, offset);
        if (last != null && offset <= last) {
            throw new InvalidException(name + ": offset " + offset + " of " + partition + " came after " + last
                    + ", and judging out of order can lose changes; give each step between the source and the filter "
                    + "the source's parallelism, and keep them in order");
        }
    }
}

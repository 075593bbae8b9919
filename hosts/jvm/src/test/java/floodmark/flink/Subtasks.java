package floodmark.flink;

import floodmark.BrokerRecord;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.util.AbstractStreamOperatorTestHarness;
import org.apache.flink.streaming.util.KeyedOneInputStreamOperatorTestHarness;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.InstantiationUtil;

/** A filter's subtasks in Flink's harness, with records and state dealt out to them as in a job. */
final class Subtasks implements AutoCloseable {
    private static final int KEY_GROUPS = 128;

    /** The state of all the subtasks, and how many they were. */
    record Checkpoint(OperatorSubtaskState state, int parallelism) {
    }

    private final List<KeyedOneInputStreamOperatorTestHarness<String, BrokerRecord, BrokerRecord>> harnesses =
            new ArrayList<>();

    Subtasks(FlinkFilter filter, int parallelism) throws Exception {
        this(filter, parallelism, null);
    }

    Subtasks(FlinkFilter filter, int parallelism, Checkpoint from) throws Exception {
        for (int index = 0; index < parallelism; index++) {
            var harness = new KeyedOneInputStreamOperatorTestHarness<String, BrokerRecord, BrokerRecord>(
                    InstantiationUtil.clone(filter.operator()), PartitionKeys::of, Types.STRING,
                    KEY_GROUPS, parallelism, index);
            harnesses.add(harness);
            harness.setup(new BrokerRecordSerializer());
            if (from != null) {
                harness.initializeState(AbstractStreamOperatorTestHarness.repartitionOperatorState(
                        from.state(), KEY_GROUPS, from.parallelism(), parallelism, index));
            }
            harness.open();
        }
    }

    List<BrokerRecord> passing(List<BrokerRecord> records) throws Exception {
        List<BrokerRecord> passed = new ArrayList<>();
        for (BrokerRecord record : records) {
            var harness = harness(KeyGroupRangeAssignment.assignKeyToParallelOperator(
                    PartitionKeys.of(record), KEY_GROUPS, harnesses.size()));
            harness.processElement(record, 0);
            passed.addAll(harness.extractOutputValues());
            harness.getOutput().clear();
        }
        return passed;
    }

    Checkpoint checkpoint() throws Exception {
        OperatorSubtaskState[] states = new OperatorSubtaskState[harnesses.size()];
        for (int index = 0; index < states.length; index++) {
            states[index] = harness(index).snapshot(1, 1);
        }
        return new Checkpoint(AbstractStreamOperatorTestHarness.repackageState(states), states.length);
    }

    List<Integer> windows() {
        return harnesses.stream().map(it -> ((FilterOperator) it.getOperator()).window()).toList();
    }

    KeyedOneInputStreamOperatorTestHarness<String, BrokerRecord, BrokerRecord> harness(int index) {
        return harnesses.get(index);
    }

    @Override
    public void close() {
        IOUtils.closeAllQuietly(harnesses);
    }
}

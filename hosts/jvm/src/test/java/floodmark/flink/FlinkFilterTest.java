package floodmark.flink;

import static floodmark.Inserts.insert;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import floodmark.BrokerRecord;
import floodmark.InvalidException;
import floodmark.Recording;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.Test;

class FlinkFilterTest {
    private static final FlinkFilter FILTER = FlinkFilter.named("dedup");

    private final StreamExecutionEnvironment job = StreamExecutionEnvironment.createLocalEnvironment(
            Configuration.fromMap(Map.of("parallelism.default", "2", "pipeline.generic-types", "false")));

    @Test
    void aBoundedJobGivesEachChangeInItsPartitionsOrderWithoutKryo() throws Exception {
        Recording recording = Recording.named("pg-interleaved");
        List<BrokerRecord> records = recording.records();
        List<BrokerRecord> passed = FILTER.apply(source(records)).executeAndCollect(records.size());
        assertEquals(offsets(recording.changes()), offsets(passed));
    }

    @Test
    void aBatchJobIsRefused() {
        job.setRuntimeMode(RuntimeExecutionMode.BATCH);
        Exception failure = assertThrows(Exception.class, () -> FILTER.apply(oneRecord()).executeAndCollect(1));
        assertTrue(ExceptionUtils.stringifyException(failure).contains("dedup: a batch job sorts its records"));
    }

    @Test
    void aShuffleAnywhereBeforeItIsRefused() {
        for (DataStream<BrokerRecord> shuffled : List.of(
                oneRecord().rebalance(),
                oneRecord().keyBy(BrokerRecord::topic).filter(record -> true),
                oneRecord().union(oneRecord().rescale()))) {
            assertThrows(InvalidException.class, () -> FILTER.apply(shuffled));
        }
    }

    @Test
    void itsNameIsItsUidAndItsInputStaysAlignedUnderUnalignedCheckpoints() {
        job.enableCheckpointing(1_000).getCheckpointConfig().enableUnalignedCheckpoints();
        int id = FILTER.apply(oneRecord()).getId();
        StreamNode node = job.getStreamGraph().getStreamNode(id);
        assertEquals("dedup", node.getTransformationUID());
        assertFalse(node.getInEdges().get(0).supportsUnalignedCheckpoints());
    }

    private DataStream<BrokerRecord> oneRecord() {
        return source(List.of(insert(1).at("orders", 0, 0)));
    }

    private DataStream<BrokerRecord> source(List<BrokerRecord> records) {
        return job.fromData(records, BrokerRecordType.INSTANCE).setParallelism(1);
    }

    private static Map<String, List<Long>> offsets(List<BrokerRecord> records) {
        return records.stream()
                .collect(groupingBy(PartitionKeys::of, mapping(it -> it.offset().getAsLong(), toList())));
    }
}

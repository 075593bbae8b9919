package floodmark.flink;

import static floodmark.Inserts.insert;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import floodmark.BrokerRecord;
import floodmark.InvalidException;
import floodmark.Recording;
import floodmark.Settings;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.junit.jupiter.api.Test;

class FilterOperatorTest {
    private static final FlinkFilter FILTER = FlinkFilter.named("dedup");
    private static final Recording RECORDING = Recording.named("pg-interleaved");

    @Test
    void rescalingAndLostWorkInsideReplaysChangeNoVerdict() throws Exception {
        assertEquals(RECORDING.changes(), passedWithRestores(FILTER));
    }

    @Test
    void theHistoryBehindASmallWindowIsRescaledToo() throws Exception {
        assertEquals(RECORDING.changes(), passedWithRestores(FILTER.withSettings(Settings.defaults().withWindow(6))));
    }

    @Test
    void partitionsThatBeganInDifferentSubtasksMergeIntoOne() throws Exception {
        Subtasks.Checkpoint checkpoint;
        try (Subtasks three = new Subtasks(FILTER, 3)) {
            assertEquals(24, three.passing(onPartitions(8, 0, 1, 2, 3)).size());
            checkpoint = three.checkpoint();
        }
        try (Subtasks one = new Subtasks(FILTER, 1, checkpoint)) {
            List<BrokerRecord> replay = onPartitions(8, 3, 1, 2, 3, 4);
            assertEquals(replay.subList(24, 32), one.passing(replay));
        }
    }

    @Test
    void aLongRunWithoutACheckpointReachesTheWorkingStateButNotAnEarlierCheckpoint() throws Exception {
        List<BrokerRecord> records = onPartitions(1, 0, IntStream.rangeClosed(1, 100_001).toArray());
        Subtasks.Checkpoint checkpoint;
        try (Subtasks first = new Subtasks(FILTER, 1)) {
            checkpoint = first.checkpoint();
            first.passing(records);
            assertEquals(1, first.harness(0).numKeyedStateEntries());
        }
        try (Subtasks second = new Subtasks(FILTER, 1, checkpoint)) {
            assertEquals(records.subList(0, 9), second.passing(records.subList(0, 9)));
        }
    }

    @Test
    void theSubtasksOfAProcessShareOneWindow() throws Exception {
        FlinkFilter filter = FILTER.withSettings(Settings.defaults().withWindow(600));
        try (Subtasks first = new Subtasks(filter, 1)) {
            first.passing(onPartitions(1, 0, 1, 2));
            assertEquals(List.of(600), first.windows());
            try (Subtasks others = new Subtasks(filter, 2)) {
                others.passing(onPartitions(8, 0, 1, 2));
                first.checkpoint();
                assertEquals(List.of(0), first.windows());
                assertEquals(List.of(), first.passing(onPartitions(1, 2, 1, 2)));
                assertEquals(List.of(200), first.windows());
                assertEquals(List.of(200, 200), others.windows());
            }
            first.passing(onPartitions(1, 4, 3));
            assertEquals(List.of(600), first.windows());
        }
    }

    @Test
    void recordsKeepTheirTimestampsAndTheirPlacesAmongWatermarks() throws Exception {
        List<BrokerRecord> records = onPartitions(1, 0, 1, 2, 1);
        try (Subtasks subtasks = new Subtasks(FILTER, 1)) {
            var harness = subtasks.harness(0);
            harness.processElement(records.get(0), 10);
            harness.processWatermark(15);
            harness.processElement(records.get(1), 20);
            harness.processElement(records.get(2), 30);
            var first = new StreamRecord<>(records.get(0), 10);
            var second = new StreamRecord<>(records.get(1), 20);
            assertEquals(List.of(first, new Watermark(15), second), List.copyOf(harness.getOutput()));
        }
    }

    @Test
    void avroIsReadWithSchemasThatWereSentToTheTask() throws Exception {
        Recording avro = Recording.named("avro/pg-avro");
        try (Subtasks subtasks = new Subtasks(FILTER.withSchemas((id, subject) -> Recording.AVRO.fetch(id, null)), 2)) {
            assertEquals(avro.changes(), subtasks.passing(avro.records()));
        }
    }

    @Test
    void aFailureOfTheSchemasFailsTheTask() throws Exception {
        FlinkFilter filter = FILTER.withSchemas((id, subject) -> {
            throw new IllegalStateException("the registry is down");
        });
        try (Subtasks subtasks = new Subtasks(filter, 1)) {
            List<BrokerRecord> records = Recording.named("avro/pg-avro").records();
            assertEquals("the registry is down",
                    assertThrows(IllegalStateException.class, () -> subtasks.passing(records)).getMessage());
        }
    }

    @Test
    void aNoticeIsLoggedAtTheNextCheckpoint() throws Exception {
        byte[] value = new String(insert(1).value(), UTF_8).replace("postgresql", "abacus").getBytes(UTF_8);
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        PrintStream errors = System.err;
        try (Subtasks subtasks = new Subtasks(FILTER, 1)) {
            System.setErr(new PrintStream(log, true, UTF_8));
            subtasks.passing(List.of(BrokerRecord.of(value).at("orders", 0, 0)));
            subtasks.checkpoint();
        } finally {
            System.setErr(errors);
        }
        assertTrue(log.toString(UTF_8).matches("(?s).*WARN .*dedup in subtask 0: .*abacus.*"), log.toString(UTF_8));
    }

    @Test
    void whatCouldLoseAChangeIsRefusedWithItsPlace() throws Exception {
        try (Subtasks subtasks = new Subtasks(FILTER.withSettings(Settings.defaults().withPartitions(1)), 1)) {
            subtasks.passing(onPartitions(1, 7, 1));
            assertRefused(subtasks, insert(2).at("orders", 0, 6), "offset 6 of orders-0 came after 7");
            assertRefused(subtasks, insert(2).at("orders", 1, 8), "a record is from orders-1");
            assertRefused(subtasks, insert(2).withPartition(0), "\"orders\" lacks its partition or offset");
        }
    }

    @Test
    void aWrongSettingShowsBeforeAnyRecord() {
        FlinkFilter filter = FILTER.withSettings(Settings.defaults().with("history", "long"));
        assertThrows(InvalidException.class, () -> new Subtasks(filter, 1));
    }

    private static void assertRefused(Subtasks subtasks, BrokerRecord record, String cause) {
        String message = assertThrows(InvalidException.class, () -> subtasks.passing(List.of(record))).getMessage();
        assertTrue(message.contains(cause), message);
    }

    /** Returns inserts at these positions for each partition in turn, from an offset on. */
    private static List<BrokerRecord> onPartitions(int partitions, int firstOffset, int... positions) {
        return IntStream.range(0, positions.length * partitions)
                .mapToObj(number -> insert(positions[number / partitions] * partitions + number % partitions)
                        .at("orders", number % partitions, firstOffset + number / partitions))
                .toList();
    }

    /** Takes a checkpoint inside each long replay, judges on, and then restores it at another parallelism. */
    private static List<BrokerRecord> passedWithRestores(FlinkFilter filter) throws Exception {
        List<BrokerRecord> records = RECORDING.records();
        List<Integer> cuts = new ArrayList<>();
        for (int at = 0, run = 0; at < records.size(); at++) {
            run = RECORDING.repeats().contains(at) ? run + 1 : 0;
            if (run == 20) {
                cuts.add(at - 10);
            }
        }
        assertTrue(cuts.size() > 6, "the recording has too few replays");
        cuts.add(records.size());

        List<BrokerRecord> passed = new ArrayList<>();
        Subtasks.Checkpoint checkpoint = null;
        for (int round = 0, start = 0; round < cuts.size(); start = cuts.get(round++)) {
            int parallelism = List.of(1, 3, 2).get(round % 3);
            int cut = cuts.get(round);
            try (Subtasks subtasks = new Subtasks(filter, parallelism, checkpoint)) {
                passed.addAll(subtasks.passing(records.subList(start, cut)));
                checkpoint = subtasks.checkpoint();
                subtasks.passing(records.subList(cut, Math.min(cut + 200, records.size())));
            }
        }
        return passed;
    }
}

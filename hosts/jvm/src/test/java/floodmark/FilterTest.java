package floodmark;

import static floodmark.Inserts.insert;
import static floodmark.Inserts.inserts;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FilterTest {
    private static final Settings DEFAULTS = Settings.defaults();

    @TempDir
    private Path directory;

    static void assertSays(Class<? extends FloodmarkException> type, String words, Executable call) {
        String message = assertThrows(type, call).getMessage();
        assertTrue(message.contains(words), message);
    }

    static List<Boolean> passes(Filter filter, List<BrokerRecord> records) {
        return filter.judge(records).stream().map(Verdict::passes).toList();
    }

    private static List<Boolean> passesUnder(Settings settings, List<BrokerRecord> records) {
        try (Filter filter = Filter.open(new MemoryStore(), settings)) {
            return passes(filter, records);
        }
    }

    private static List<BrokerRecord> values(String... texts) {
        return Stream.of(texts).map(text -> BrokerRecord.of("k".getBytes(UTF_8), text.getBytes(UTF_8))).toList();
    }

    @ParameterizedTest
    @ValueSource(strings = {"pg-interleaved", "pg-flat-headers", "mysql-gtid", "avro/pg-avro"})
    void dropsExactlyTheRepeatsOfRecordingAcrossReopening(String name) {
        Recording recording = Recording.named(name);
        List<BrokerRecord> records = recording.records();
        int cut = recording.insideReplay();
        List<BrokerRecord> passed = new ArrayList<>();
        for (List<BrokerRecord> part : List.of(records.subList(0, cut), records.subList(cut, records.size()))) {
            try (Filter filter = Filter.open(directory.resolve("state"), DEFAULTS, Recording.AVRO)) {
                passed.addAll(filter.passing(part));
                filter.commit();
            }
        }
        assertEquals(recording.changes(), passed);
    }

    @Test
    void siftKeepsBytesThatAreNotUtf8InPiecesThatEndAnywhere() {
        Recording recording = Recording.named("avro/pg-avro");
        byte[] dump = recording.dump();
        ByteArrayOutputStream passed = new ByteArrayOutputStream();
        List<Reason> reasons = new ArrayList<>();
        try (Filter filter = Filter.open(new MemoryStore(), DEFAULTS, Recording.AVRO)) {
            for (int at = 0; at < dump.length; at += 997) {
                Sifted sifted = filter.sift(dump, at, Math.min(997, dump.length - at), at + 997 >= dump.length);
                passed.writeBytes(sifted.passed());
                reasons.addAll(sifted.reasons());
            }
        }
        List<String> lines = new String(dump, ISO_8859_1).lines().toList();
        IntStream changes = IntStream.range(0, lines.size()).filter(it -> !recording.repeats().contains(it));
        String expected = changes.mapToObj(it -> lines.get(it) + "\n").collect(Collectors.joining());
        assertArrayEquals(expected.getBytes(ISO_8859_1), passed.toByteArray());
        assertEquals(recording.repeats().size(), reasons.stream().filter(Reason.REPEAT::equals).count());
    }

    @Test
    void theReasonsAreThoseOfTheWit() {
        String wit = Recording.text(Recording.DATA.resolve("../../wit/dedup.wit")).split("enum reason \\{")[1];
        Stream<String> lines = wit.split("}")[0].lines().map(String::strip).filter(line -> !line.startsWith("/"));
        assertEquals("[" + lines.collect(Collectors.joining(" ")).strip().replaceFirst(",$", "]"),
                Arrays.toString(Reason.values()));
    }

    @Test
    void eachRepeatNamesItsOriginal() {
        long far = 5L << 32;
        try (Filter filter = Filter.open(new MemoryStore())) {
            Verdicts verdicts = filter.judge(List.of(insert(1).at("orders", 3, far), insert(2).at("orders", 3, far + 1),
                    insert(1).at("orders", 3, far + 2), insert(2).at("orders", 3, far + 3)));
            assertEquals(new Verdict(Reason.NEW, Optional.empty()), verdicts.get(1));
            var second = new Verdict.Original(OptionalInt.of(3), OptionalLong.of(far + 1));
            assertEquals(new Verdict(Reason.REPEAT, Optional.of(second)), verdicts.get(3));
            assertEquals(List.of("a", "b"), verdicts.passing(List.of("a", "b", "c", "d")));
        }
    }

    @Test
    void rollbackAndCloseForgetWhatWasNotCommitted() {
        Store store = new MemoryStore();
        try (Filter filter = Filter.open(store)) {
            filter.judge(inserts(1, 2));
            filter.commit();
            filter.judge(inserts(3));
            filter.rollback();
            assertEquals(List.of(true), passes(filter, inserts(3)));
        }
        try (Filter filter = Filter.open(store)) {
            assertEquals(List.of(false, false, true), passes(filter, inserts(1, 2, 3)));
        }
    }

    @Test
    void reportsOnItsStateBesideTheWriterAndResetsIt() {
        Path file = directory.resolve("state");
        Strategy range = Strategy.fullInRange(Instant.ofEpochMilli(5), Instant.ofEpochMilli(9), Instant.EPOCH);
        Counters counters = new Counters(Map.of(Reason.NEW, 2L, Reason.REPEAT, 1L), 1, 0);
        try (Filter filter = Filter.open(file, DEFAULTS.withStream("s").withWindow(7).withStrategy(range))) {
            filter.judge(List.of(insert(1).at("t", 2, 0), insert(2).at("t", 2, 1), insert(1).at("t", 2, 2)));
            filter.commit(new byte[] {-1, 0});
            assertEquals(new Stats(counters, 2, 7), filter.stats());
            PartitionStatus status = filter.status().get(0);
            assertEquals(new PartitionStatus("t", OptionalInt.of(2), OptionalLong.of(2), range, 7, status.sources(), 2,
                    counters), status);
            assertEquals(List.of(new PartitionReach("t", OptionalInt.of(2), 2, OptionalLong.of(1), false)),
                    filter.reach());
            try (State reader = State.openReadOnly(file)) {
                assertArrayEquals(new byte[] {-1, 0}, reader.bookmark("s").orElseThrow());
                assertSays(StoreException.class, "reading only", () -> reader.reset("s", "t"));
            }
        }
        try (State state = State.open(file)) {
            assertEquals(List.of(true, false), List.of(state.reset("s", "t"), state.reset("s", "t")));
            assertEquals(List.of(), state.status("s"));
        }
    }

    @Test
    void givesEachNoticeOnce() {
        try (Filter filter = Filter.open(new MemoryStore())) {
            filter.judge(values("{\"source\":{\"connector\":\"abacus\"},\"op\":\"c\"}"));
            assertEquals(List.of("unknown-connector"), filter.takeNotices().stream().map(Notice::kind).toList());
            assertEquals(List.of(), filter.takeNotices());
        }
    }

    @Test
    void judgesChangesThatTheCallerHasDecodedByUnsignedPositions() {
        var changes = Stream.of(1L, -1L, 2L).map(address -> new DecodedChange(insert(1), "log",
                new DecodedChange.Position(0, address, 0), DecodedChange.Operation.WRITE, new byte[] {1}));
        try (Filter filter = Filter.open(new MemoryStore(), DEFAULTS.withStrategy(Strategy.ORDERED))) {
            assertEquals(List.of(Reason.NEW, Reason.NEW, Reason.BELOW_MARK),
                    filter.judgeDecoded(changes.toList()).stream().map(Verdict::reason).toList());
        }
    }

    @Test
    void settingsReachTheComponent() {
        List<BrokerRecord> reread = List.of(insert(1).at("t", 0, 0), insert(2).at("t", 0, 1), insert(1).at("t", 0, 0));
        assertEquals(List.of(true, true, false), passesUnder(DEFAULTS, reread));
        assertEquals(List.of(true, true, true), passesUnder(DEFAULTS.withBrokerReplays(true), reread));

        List<BrokerRecord> gap = List.of(insert(1).at("t", 0, 0), insert(2).at("t", 0, 1), insert(1).at("t", 0, 9));
        assertEquals(List.of(true, true, false), passesUnder(DEFAULTS, gap));
        assertEquals(List.of(true, true, true), passesUnder(DEFAULTS.withGapsHideRecords(true), gap));

        List<BrokerRecord> oneRow = values(inserts(20, 30, 10, 20).stream()
                .map(record -> new String(record.value(), UTF_8)).toArray(String[]::new));
        assertEquals(List.of(true, true, true, true), passesUnder(DEFAULTS, oneRow));
        assertEquals(List.of(true, true, true, false), passesUnder(DEFAULTS.withSink(Settings.Sink.APPEND), oneRow));

        List<BrokerRecord> other = values("{\"a,\\\"\":1,\"at\":1}", "{\"a,\\\"\":2}", "{\"a,\\\"\":1,\"at\":2}");
        assertEquals(List.of(true, true, true), passesUnder(DEFAULTS.withPosition("/a,\""), other));
        assertEquals(List.of(true, true, false), passesUnder(DEFAULTS.withPosition("/a,\"").withIgnore("/at"), other));
    }

    @Test
    void wrongSettingsAreRefusedAndLeaveNoFile() {
        Path file = directory.resolve("state");
        assertSays(InvalidException.class, "reread-depth", () -> Filter.open(file, DEFAULTS.with("windw", "1")));
        assertSays(InvalidException.class, "30000000", () -> Filter.open(file, DEFAULTS.withWindow(30_000_001)));
        assertSays(InvalidException.class, "history is \"-1\"", () -> Filter.open(file, DEFAULTS.withHistory(-1)));
        Settings noTime = DEFAULTS.withStrategy(Strategy.fullInRange(Instant.EPOCH, Instant.EPOCH));
        assertSays(InvalidException.class, "no time between", () -> Filter.open(file, noTime));
        assertFalse(Files.exists(file));
    }

    @Test
    void wrongRecordsAreRefusedBeforeAnyIsJudged() {
        assertSays(InvalidException.class, "the partition is -1", () -> insert(1).withPartition(-1));
        assertSays(InvalidException.class, "the offset is -1", () -> insert(1).withOffset(-1));
        try (Filter filter = Filter.open(new MemoryStore())) {
            assertSays(InvalidException.class, "record 1 of", () -> filter.judge(Arrays.asList(insert(1), null)));
            assertSays(InvalidException.class, "record 1 of the batch: a text has half a surrogate pair",
                    () -> filter.judge(List.of(insert(1).withTopic("😀"), insert(2).withTopic("\ud83d"))));
            assertSays(InvalidException.class, "count is 0", () -> filter.setPartitionCount("t", 0));
            assertThrows(IndexOutOfBoundsException.class, () -> filter.sift(new byte[2], 1, 2, true));
            assertEquals(Map.of(), filter.stats().counters().byReason());
        }
    }

    @Test
    void stateFileHasOneWriterAndOneOwner() throws IOException {
        Path file = directory.resolve("orders.state");
        try (Filter first = Filter.open(file)) {
            assertSays(StoreException.class, "orders.state is in use", () -> Filter.open(file));
            assertEquals("rw-------", PosixFilePermissions.toString(Files.getPosixFilePermissions(file)));
            first.judge(insert(1));
            first.commit();
        }
        assertSays(ConflictException.class, "none", () -> Filter.open(file, DEFAULTS.withStrategy(Strategy.NONE)));
        Filter.open(file).close();
    }

    @Test
    void fileThatIsNoStateIsLeftAsItIs() throws IOException {
        Path file = Files.writeString(directory.resolve("notes"), "buy milk");
        assertSays(StoreException.class, "not a floodmark state", () -> Filter.open(file));
        assertEquals("buy milk", Files.readString(file));
    }
}

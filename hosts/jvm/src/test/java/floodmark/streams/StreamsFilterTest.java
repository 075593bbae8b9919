package floodmark.streams;

import static floodmark.Inserts.insert;
import static floodmark.Inserts.inserts;
import static floodmark.streams.Application.AT_LEAST_ONCE;
import static floodmark.streams.Application.EXACTLY_ONCE;
import static floodmark.streams.Application.FILTER;
import static floodmark.streams.Application.shown;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import floodmark.BrokerRecord;
import floodmark.InvalidException;
import floodmark.Recording;
import floodmark.Settings;
import floodmark.State;
import floodmark.StateException;
import floodmark.Store;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler;
import org.apache.kafka.streams.errors.StreamsException;
import org.apache.kafka.streams.errors.TaskCorruptedException;
import org.apache.kafka.streams.processor.TaskId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class StreamsFilterTest {
    private static final List<BrokerRecord> REPLAYED = inserts(1, 2, 3, 2, 3, 4);
    private static final List<BrokerRecord> AVRO = Recording.named("avro/pg-avro").records().subList(0, 1);

    static List<Map<String, Object>> guarantees() {
        return List.of(AT_LEAST_ONCE, EXACTLY_ONCE);
    }

    private static List<BrokerRecord> firstPartition(List<BrokerRecord> records) {
        return records.stream().filter(record -> record.partition().orElseThrow() == 0).toList();
    }

    private static List<Store.Step> changelogOf(List<BrokerRecord> records) {
        try (Application application = new Application(FILTER, AT_LEAST_ONCE, records)) {
            application.pipe(records);
            return application.changelog();
        }
    }

    /** The head, without the chunk of the window that it lists. */
    private static List<Store.Step> damagedChangelog() {
        return changelogOf(REPLAYED).stream().filter(step -> step.key()[0] == 'p').toList();
    }

    private static int window(Application application) {
        try (State state = State.open(application.store().pairs())) {
            return state.status("default").get(0).window();
        }
    }

    private static String logOf(Runnable work) {
        PrintStream usual = System.err;
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        System.setErr(new PrintStream(log, true, UTF_8));
        try {
            work.run();
        } finally {
            System.setErr(usual);
        }
        return log.toString(UTF_8);
    }

    @ParameterizedTest
    @ValueSource(strings = {"pg-interleaved", "pg-flat-headers", "avro/pg-avro"})
    void passesExactlyTheChangesOfSeveralTopicsAsTheyCame(String name) {
        Recording recording = Recording.named(name);
        List<BrokerRecord> input = firstPartition(recording.records());
        try (Application application = new Application(FILTER.withSchemas(Recording.AVRO), EXACTLY_ONCE, input)) {
            assertEquals(shown(firstPartition(recording.changes())), application.pipe(input));
        }
    }

    @ParameterizedTest
    @MethodSource("guarantees")
    void recordsPassAgainIfAnAtLeastOnceChangelogGotAheadOfTheOutput(Map<String, Object> guarantee) {
        List<Store.Step> changelog = changelogOf(REPLAYED);
        try (Application restarted = new Application(FILTER, guarantee, REPLAYED).restore(changelog)) {
            assertEquals(shown(inserts(1, 2, 3, 4)), restarted.pipe(REPLAYED));
            assertEquals(shown(inserts(5)), restarted.pipe(inserts(3, 4, 5)));
        }
    }

    @Test
    void everyLeadingPartOfTheChangelogRestoresAndLosesNothing() {
        List<Store.Step> changelog = changelogOf(REPLAYED);
        assertTrue(changelog.size() > REPLAYED.size());
        for (int length = 0; length < changelog.size(); length++) {
            try (Application restarted = new Application(FILTER, EXACTLY_ONCE, REPLAYED)) {
                restarted.restore(changelog.subList(0, length));
                assertEquals(shown(inserts(1, 2, 3, 4)), restarted.pipe(REPLAYED));
            }
        }
    }

    @Test
    void taskThatIsRecycledReadsItsPairsAgain() {
        List<Store.Step> ofAnotherOwner = changelogOf(inserts(1, 2, 3));
        try (Application application = new Application(FILTER, AT_LEAST_ONCE, REPLAYED)) {
            application.pipe(inserts(1));
            application.store().clearCache();
            assertEquals(shown(inserts(2, 3, 4)), application.restore(ofAnotherOwner).pipe(inserts(2, 3, 2, 3, 4)));
            try (State state = State.open(application.store().pairs())) {
                assertEquals(4, state.status("default").get(0).remembered());
            }
        }
    }

    @Test
    void stateThatMayLackRecordsIsDoubtedButLaterGapsAreNot() {
        List<Store.Step> toOffsetTwo = changelogOf(inserts(1, 2, 3));
        try (Application behind = new Application(FILTER, AT_LEAST_ONCE, REPLAYED).restore(toOffsetTwo)) {
            assertTrue(behind.store().passes(insert(2).at("orders", 0, 9)));
        }
        try (Application level = new Application(FILTER, AT_LEAST_ONCE, REPLAYED).restore(toOffsetTwo)) {
            assertFalse(level.store().passes(insert(2).at("orders", 0, 3)));
            assertFalse(level.store().passes(insert(3).at("orders", 0, 9)));
        }
        try (Application exact = new Application(FILTER, EXACTLY_ONCE, REPLAYED).restore(toOffsetTwo)) {
            assertFalse(exact.store().passes(insert(2).at("orders", 0, 9)));
        }
    }

    @Test
    void doubtAboutGapOutlastsTheCommit() {
        List<Store.Step> toOffsetTwo = changelogOf(inserts(1, 2, 3));
        try (Application behind = new Application(FILTER, AT_LEAST_ONCE, REPLAYED).restore(toOffsetTwo)) {
            assertTrue(behind.store().passes(insert(8).at("orders", 0, 9)));
            behind.store().flushCache();
            assertTrue(behind.store().passes(insert(3).at("orders", 0, 10)));
        }
    }

    @Test
    void damagedChangelogIsGivenUpUnderAtLeastOnce() {
        List<Store.Step> changelog = damagedChangelog();
        try (Application restarted = new Application(FILTER, AT_LEAST_ONCE, REPLAYED).restore(changelog)) {
            String log = logOf(() -> assertEquals(shown(inserts(1, 2, 3, 4)), restarted.pipe(REPLAYED)));
            assertTrue(log.contains("dedup in task 0_0 starts afresh"), log);
        }
    }

    @Test
    void damagedChangelogIsAnErrorUnderExactlyOnce() {
        List<Store.Step> changelog = damagedChangelog();
        try (Application restarted = new Application(FILTER, EXACTLY_ONCE, REPLAYED).restore(changelog)) {
            logOf(() -> assertInstanceOf(StateException.class,
                    assertThrows(StreamsException.class, () -> restarted.pipe(REPLAYED)).getCause()));
        }
    }

    @Test
    void handlerThatSkipsFailuresCannotCommitPastRecordThatWasNotJudged() {
        RuntimeException down = new RuntimeException("the registry is down");
        StreamsFilter filter = FILTER.withSchemas((id, subject) -> {
            throw down;
        });
        var skipping = Map.<String, Object>of(
                "processing.exception.handler", LogAndContinueProcessingExceptionHandler.class);
        Application application = new Application(filter, skipping, AVRO);
        logOf(() -> assertSame(down, assertThrows(StreamsException.class, () -> application.pipe(AVRO)).getCause()));
        assertThrows(StreamsException.class, application.store()::flushCache);
        // As Streams does to a task that has failed, before it revives it.
        application.store().close();
        application.close();
    }

    @Test
    void exceptionThatStreamsActsOnKeepsItsType() {
        TaskCorruptedException corrupted = new TaskCorruptedException(Set.of(new TaskId(0, 0)));
        StreamsFilter filter = FILTER.withSchemas((id, subject) -> {
            throw corrupted;
        });
        try (Application application = new Application(filter, AT_LEAST_ONCE, AVRO)) {
            assertSame(corrupted, assertThrows(Throwable.class, () -> application.pipe(AVRO)));
            assertSame(corrupted, assertThrows(Throwable.class, application.store()::flushCache));
        }
    }

    @Test
    void tasksOfOneProcessShareTheWindowAndKeepTheirProof(@TempDir Path directory) {
        StreamsFilter filter = FILTER.withSettings(Settings.defaults().withWindow(100));
        try (Application first = new Application(filter, AT_LEAST_ONCE, REPLAYED)) {
            first.pipe(inserts(IntStream.rangeClosed(1, 90).toArray()));
            assertEquals(100, window(first));
            try (Application second = new Application(filter, Map.of("state.dir", directory.toString()), REPLAYED)) {
                second.pipe(inserts(1));
                first.driver.advanceWallClockTime(Duration.ofSeconds(30));
                assertEquals(shown(inserts(91)), first.pipe(inserts(IntStream.rangeClosed(1, 91).toArray())));
                assertEquals(List.of(50, 50), List.of(window(first), window(second)));
            }
        }
    }

    @Test
    void noticesGoToTheLog() {
        byte[] value = "{\"source\":{\"connector\":\"abacus\"},\"op\":\"c\"}".getBytes(UTF_8);
        List<BrokerRecord> input = List.of(BrokerRecord.of(value).withTopic("orders"));
        try (Application application = new Application(FILTER, AT_LEAST_ONCE, input)) {
            String log = logOf(() -> assertEquals(shown(input), application.pipe(input)));
            assertTrue(log.matches("(?s).*WARN.*dedup in task 0_0: .*abacus.*"), log);
        }
    }

    @Test
    void wrongSettingIsRefusedAsTheTopologyIsBuilt() {
        StreamsFilter filter = FILTER.withSettings(Settings.defaults().with("windw", "1"));
        assertThrows(InvalidException.class, () -> filter.stream(new StreamsBuilder(), "orders"));
    }
}

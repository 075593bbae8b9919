package floodmark;

import static floodmark.FilterTest.assertSays;
import static floodmark.Inserts.inserts;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WatermarksTest {
    private static final Partition EU = Partition.of("eu");
    private static final Partition US = Partition.of("us");

    @Test
    void viewSuppressesOlderChangesAndForgets() {
        try (State state = State.open(new MemoryStore())) {
            View view = state.view("totals");
            assertEquals(Optional.of(Delta.of(EU)), view.suppress(200, Delta.of(EU)));
            assertEquals(Optional.of(Delta.of(US)), view.suppress(-100, Delta.of(EU, US)));
            assertEquals(Optional.empty(), view.suppress(100, Delta.of(EU)));
            assertEquals(Optional.of(Delta.WHOLE_VIEW), view.suppress(1, Delta.WHOLE_VIEW));
            assertEquals(List.of(new View.Summary("totals", 2, Optional.of(new Watermark(-100, US)))), state.views());
            assertEquals(1, view.forgetOlder(0));
            assertEquals(1, view.forget(List.of(EU, US)));
            view.suppress(1, Delta.of(EU));
            view.forgetAll();
            assertEquals(Optional.empty(), view.oldest());
        }
    }

    @Test
    void judgingStoresNothingUntilTheCommit() {
        try (State state = State.open(new MemoryStore())) {
            View view = state.view("totals");
            List<Change> changes = List.of(new Change(Long.MAX_VALUE, Delta.of(EU)), new Change(1, Delta.of(EU)));
            assertEquals(List.of(Optional.of(Delta.of(EU)), Optional.empty()), view.judge(changes));
            assertEquals(Optional.empty(), view.oldest());
            view.commit(changes);
            assertEquals(Optional.of(new Watermark(Long.MAX_VALUE, EU)), view.oldest());
        }
    }

    @Test
    void valuesComeBackInTheirOwnKinds() {
        Partition given = Partition.of(null, true, 1, BigInteger.TEN, 1.0, new BigDecimal("1.00"), "1😀");
        assertEquals(Arrays.asList(null, true, 1L, 10L, new JsonNumber("1.0"), new JsonNumber("1.00"), "1😀"),
                given.values());
        try (State state = State.open(new MemoryStore())) {
            View view = state.view("totals");
            assertEquals(Optional.of(Delta.of(given)), view.suppress(1, Delta.of(given)));
            assertSays(InvalidException.class, "NaN", () -> view.suppress(1, Delta.of(Partition.of(Double.NaN))));
        }
        assertSays(InvalidException.class, "java.time.Instant", () -> Partition.of(Instant.EPOCH));
    }

    @Test
    void readsRecordsAsChanges() {
        try (State state = State.open(new MemoryStore(), Recording.AVRO)) {
            BrokerRecord avro = Recording.named("avro/pg-avro").records().get(0);
            List<Reading> readings = state.read(List.of("region"), List.of(Inserts.insert(5), avro));
            assertEquals(Optional.of(new Change(5, Delta.of(EU))), readings.get(0).change());
            assertEquals(Delta.of(Partition.of("apac")), readings.get(1).delta());
            Reading lacking = state.read(List.of("colour"), inserts(5)).get(0);
            assertTrue(lacking.delta().isWholeView() && lacking.reason().orElseThrow().contains("colour"));
        }
    }

    @Test
    void trackerGoesOnFromItsLastCommit(@TempDir Path directory) {
        TrackerSettings settings = TrackerSettings.of("totals", "region").withGather(true);
        try (Tracker tracker = Tracker.open(directory.resolve("state"), settings)) {
            assertEquals(List.of(new Reading(OptionalLong.of(9), Delta.of(EU), Optional.empty())),
                    tracker.judge(inserts(9)));
            assertEquals(Delta.of(EU), tracker.due());
            assertFalse(tracker.isFull());
            tracker.commit();
            tracker.judge(inserts(20));
            tracker.rollback();
            tracker.commit();
        }
        try (Tracker tracker = Tracker.open(directory.resolve("state"), settings)) {
            assertEquals(Optional.of(new Watermark(9, EU)), tracker.oldest());
            assertEquals(Delta.of(), tracker.judge(inserts(8)).get(0).delta());
            Change late = new Change(1, Delta.of(EU, US));
            assertEquals(List.of(Optional.of(Delta.of(US))), tracker.judgeChanges(List.of(late)));
        }
    }

    @Test
    void trackerTakesSchemasAndJavasTimeZones() {
        BrokerRecord avro = Recording.named("avro/pg-avro").records().get(0);
        try (Tracker tracker = Tracker.open(new MemoryStore(), TrackerSettings.of("v", "region"), Recording.AVRO)) {
            assertEquals(Delta.of(Partition.of("apac")), tracker.judge(List.of(avro)).get(0).delta());
        }
        List<String> days = Stream.of(ZoneOffset.UTC, ZoneOffset.ofHours(-5), ZoneId.of("America/Lima")).map(zone -> {
            TrackerSettings settings = TrackerSettings.of("v", "day(id:ms)").withTimeZone(zone);
            try (Tracker tracker = Tracker.open(new MemoryStore(), settings)) {
                return (String) tracker.judge(inserts(1)).get(0).delta().partitions().get(0).values().get(0);
            }
        }).toList();
        assertEquals(List.of("1970-01-01", "1969-12-31", "1969-12-31"), days);
    }
}

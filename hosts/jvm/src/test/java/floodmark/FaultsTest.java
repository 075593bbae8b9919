package floodmark;

import static floodmark.FilterTest.assertSays;
import static floodmark.FilterTest.passes;
import static floodmark.Inserts.insert;
import static floodmark.Inserts.inserts;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class FaultsTest {
    private final MeddledStore store = new MeddledStore();

    /** Runs the next of its faults before each call. */
    private static final class MeddledStore implements Store {
        final Store inner = new MemoryStore();
        final Queue<Runnable> faults = new ArrayDeque<>();
        UnaryOperator<List<byte[]>> onValues = values -> values;
        UnaryOperator<List<Pair>> onPairs = pairs -> pairs;

        private Store meddled() {
            if (!faults.isEmpty()) {
                faults.remove().run();
            }
            return inner;
        }

        @Override
        public List<byte[]> get(List<byte[]> keys) {
            return onValues.apply(meddled().get(keys));
        }

        @Override
        public List<Pair> scan(byte[] prefix, byte[] start, int limit) {
            return onPairs.apply(meddled().scan(prefix, start, limit));
        }

        @Override
        public void write(List<Step> steps) {
            meddled().write(steps);
        }
    }

    @Test
    void storesExceptionReachesTheCallerAsItselfAndTheFilterGoesOnFromItsLastCommit() {
        IllegalStateException full = new IllegalStateException("the disk is full");
        Runnable fault = () -> {
            throw full;
        };
        store.faults.add(fault);
        assertSame(full, assertThrows(Throwable.class, () -> Filter.open(store)));
        try (Filter filter = Filter.open(store)) {
            filter.judge(inserts(1, 2));
            filter.commit();
            filter.judge(inserts(3));
            store.faults.addAll(List.of(fault, fault));
            assertSame(full, assertThrows(Throwable.class, filter::commit));
            assertSame(full, assertThrows(Throwable.class, () -> filter.judge(insert(1))));
            assertEquals(List.of(false, false, true), passes(filter, inserts(1, 2, 3)));
        }
    }

    @Test
    void storeThatOverflowsItsStackGetsItsError() {
        try (Filter filter = Filter.open(store)) {
            filter.judge(insert(1));
            store.faults.add(FaultsTest::recurse);
            assertThrows(StackOverflowError.class, filter::commit);
            assertEquals(List.of(true), passes(filter, inserts(1)));
        }
    }

    private static void recurse() {
        recurse();
    }

    @Test
    void storeMayUseAnotherInstanceButNotItsOwn() {
        try (Filter filter = Filter.open(store); Filter other = Filter.open(new MemoryStore())) {
            for (Runnable reentry : List.<Runnable>of(filter::stats, filter::close)) {
                filter.judge(insert(1));
                store.faults.add(reentry);
                assertSays(InvalidException.class, "must not call", filter::commit);
            }
            other.judge(insert(7));
            store.faults.add(other::commit);
            filter.judge(insert(1));
            filter.commit();
            assertEquals(List.of(1, 1), List.of(filter.status().size(), other.status().size()));
        }
    }

    @Test
    void wrongAnswersOfStoreAreErrors() {
        try (State state = State.open(store)) {
            store.onValues = values -> List.of();
            assertSays(StoreException.class, "0 values for 1 keys", () -> state.bookmark("s"));
            store.onValues = values -> null;
            assertSays(StoreException.class, "returned null", () -> state.bookmark("s"));
            store.onValues = values -> List.of(new byte[] {3, 1, 2, 3, 4, 5});
            assertSays(StateException.class, "damaged", () -> state.bookmark("s"));
            store.onPairs = pairs -> Arrays.asList((Store.Pair) null);
            assertSays(StoreException.class, "scan returned null", () -> state.status("s"));
        }
    }

    @Test
    void failureOfSchemasRollsBack() {
        List<BrokerRecord> batch = List.of(insert(1), Recording.named("avro/pg-avro").records().get(0));
        RuntimeException down = new RuntimeException("the registry is down");
        List<String> asked = new ArrayList<>();
        Schemas schemas = (id, subject) -> {
            asked.add(id + " " + subject);
            return switch (asked.size()) {
                case 1 -> throw down;
                case 2 -> null;
                default -> List.of("no schema");
            };
        };
        try (Filter filter = Filter.open(store, Settings.defaults(), schemas)) {
            assertSame(down, assertThrows(Throwable.class, () -> filter.judge(batch)));
            assertEquals(List.of("2 pg_avro.public.customers-value"), asked);
            assertEquals(Map.of(), filter.stats().counters().byReason());
            assertSays(InvalidException.class, "null was given for schema 2", () -> filter.judge(batch));
            assertSays(InvalidException.class, "schema 2", () -> filter.judge(batch));
            assertEquals(Map.of(), filter.stats().counters().byReason());
        }
        try (Filter filter = Filter.open(store, Settings.defaults(), (id, subject) -> List.of())) {
            assertEquals(Reason.UNKNOWN_SCHEMA, filter.judge(batch).reason(1));
        }
    }

    @Test
    void trapIsAnErrorForGoodAndLeavesTheLastCommit() {
        try (Filter filter = Filter.open(store, Settings.defaults().withWindow(10).withMemoryLimitBytes(8 << 20))) {
            filter.judge(inserts(1, 2));
            filter.commit();
            assertSays(TrapException.class, "8 MiB", () -> filter.judge(BrokerRecord.of(new byte[16 << 20])));
            assertSays(TrapException.class, "an earlier call", filter::commit);
        }
        try (Filter filter = Filter.open(store)) {
            assertEquals(List.of(false, false, true), passes(filter, inserts(1, 2, 3)));
        }
    }

    @Test
    void closedFilterRefusesCallsAndClosesAgain() {
        Filter filter = Filter.open(store);
        View view = filter.view("totals");
        filter.close();
        filter.close();
        assertThrows(ClosedException.class, () -> filter.judge(insert(1)));
        assertThrows(ClosedException.class, view::oldest);
    }

    @Test
    void closeRacesWithCallsFromOtherThreads() throws InterruptedException {
        List<BrokerRecord> batch = inserts(IntStream.range(1, 500).toArray());
        for (int round = 0; round < 50; round++) {
            Filter filter = Filter.open(new MemoryStore());
            CountDownLatch busy = new CountDownLatch(2);
            Runnable work = () -> {
                for (filter.judge(batch), busy.countDown(); true; filter.commit()) {
                    filter.judge(batch);
                }
            };
            var threads = IntStream.range(0, 2)
                    .mapToObj(number -> CompletableFuture.runAsync(work, task -> new Thread(task).start()))
                    .toList();
            busy.await();
            filter.close();
            for (CompletableFuture<Void> thread : threads) {
                assertInstanceOf(ClosedException.class, assertThrows(ExecutionException.class, thread::get).getCause());
            }
        }
    }
}

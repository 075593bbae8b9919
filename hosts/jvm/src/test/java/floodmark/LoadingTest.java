package floodmark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.ref.WeakReference;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class LoadingTest {
    @TempDir
    private Path directory;

    private static URLClassLoader ownLoader() {
        URL classes = Filter.class.getProtectionDomain().getCodeSource().getLocation();
        return new URLClassLoader(new URL[] {classes}, ClassLoader.getPlatformClassLoader());
    }

    private static AutoCloseable open(ClassLoader loader, Path file) throws ReflectiveOperationException {
        return (AutoCloseable) loader.loadClass("floodmark.Filter").getMethod("open", Path.class).invoke(null, file);
    }

    private static void collectUntil(BooleanSupplier isDone) throws InterruptedException {
        while (!isDone.getAsBoolean()) {
            System.gc();
            Thread.sleep(20);
        }
    }

    private Throwable failureWith(String property, String value) throws Exception {
        String usual = System.setProperty(property, value);
        try (URLClassLoader loader = ownLoader()) {
            return assertThrows(InvocationTargetException.class, () -> open(loader, directory.resolve("s"))).getCause();
        } finally {
            System.getProperties().compute(property, (name, given) -> usual);
        }
    }

    private WeakReference<ClassLoader> useTwoLoadersAtOnce() throws Exception {
        try (URLClassLoader first = ownLoader(); URLClassLoader second = ownLoader();
                AutoCloseable one = open(first, directory.resolve("one"));
                AutoCloseable two = open(second, directory.resolve("two"))) {
            assertNotSame(one.getClass(), two.getClass());
            for (AutoCloseable filter : List.of(one, two)) {
                assertEquals(List.of(), filter.getClass().getMethod("status").invoke(filter));
            }
            return new WeakReference<>(second);
        }
    }

    private static int recurse() {
        return recurse() + 1;
    }

    @Test
    void theJvmsOwnSignalsStillWorkAfterLoadersHaveComeAndGone() throws Exception {
        // A thread that has used a library keeps it loaded, so this one must end.
        FutureTask<WeakReference<ClassLoader>> use = new FutureTask<>(this::useTwoLoadersAtOnce);
        new Thread(use).start();
        WeakReference<ClassLoader> loader = use.get();
        collectUntil(() -> loader.refersTo(null));
        // The JVM unloads a loader's libraries on another thread, some time later.
        for (int round = 0; round < 20; round++) {
            Thread.sleep(20);
            assertThrows(StackOverflowError.class, LoadingTest::recurse);
        }
    }

    @Test
    void anotherPlatformIsNamed() throws Exception {
        String message = failureWith("os.arch", "riscv64").getMessage();
        assertTrue(message.contains("no native library for " + System.getProperty("os.name") + "-riscv64"), message);
    }

    @Test
    void directoryThatCannotTakeTheLibraryIsNamed() throws Exception {
        String message = failureWith("floodmark.tmpdir", directory.resolve("absent").toString()).getMessage();
        assertTrue(message.contains("absent") && message.contains("-Dfloodmark.tmpdir"), message);
        try (Stream<Path> left = Files.list(directory)) {
            assertEquals(List.of(), left.toList());
        }
    }

    @Test
    void filterThatWasNeverClosedGivesUpItsFileOnceItIsCollected() throws InterruptedException {
        Path file = directory.resolve("state");
        Filter.open(file).commit(new byte[] {7});
        collectUntil(() -> {
            try (Filter again = Filter.open(file)) {
                return again.bookmark().isPresent();
            } catch (StoreException inUse) {
                return false;
            }
        });
    }
}

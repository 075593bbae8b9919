package floodmark;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Loads the native library that the jar carries. */
final class Shim {
    private static final String DIRECTORY_PROPERTY = "floodmark.tmpdir";
    private static boolean isLoaded;

    private Shim() {
    }

    static synchronized void load() {
        if (!isLoaded) {
            loadFor(System.getProperty("os.name") + "-" + System.getProperty("os.arch"));
            isLoaded = true;
        }
    }

    /** The JVM gives a file to one class loader only, so each loader has a copy, which is deleted once loaded. */
    private static void loadFor(String platform) {
        String name = System.mapLibraryName("floodmark_jni");
        Path parent = Path.of(System.getProperty(DIRECTORY_PROPERTY, System.getProperty("java.io.tmpdir")));
        try (InputStream library = Shim.class.getResourceAsStream("native/" + platform + "/" + name)) {
            if (library == null) {
                throw new TrapException("this floodmark jar has no native library for " + platform
                        + "\n  use it on the platform that it was built for, or build it on this one");
            }
            // Only its owner can write to the directory, so nobody can swap the file.
            Path directory = Files.createTempDirectory(parent, "floodmark").toAbsolutePath();
            Path copy = directory.resolve(name);
            try {
                Files.copy(library, copy);
                System.load(copy.toString());
            } finally {
                Files.deleteIfExists(copy);
                Files.delete(directory);
            }
        } catch (IOException | UnsatisfiedLinkError cause) {
            TrapException failure = new TrapException("floodmark's native library cannot be loaded from " + parent
                    + ": " + cause + "\n  it needs glibc, and a directory that allows writing and running; "
                    + "name another with -D" + DIRECTORY_PROPERTY);
            failure.initCause(cause);
            throw failure;
        }
    }
}

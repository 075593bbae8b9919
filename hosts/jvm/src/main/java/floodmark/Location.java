package floodmark;

import java.nio.file.Path;
import java.util.Objects;

/** Where state lives: in a store that is written in Java, or else in a file. */
record Location(Store store, Path file, boolean isReadOnly) {
    static Location of(Store store) {
        return new Location(Objects.requireNonNull(store, "store"), null, false);
    }

    static Location of(Path file) {
        return new Location(null, Objects.requireNonNull(file, "file"), false);
    }

    static Location toRead(Path file) {
        return new Location(null, Objects.requireNonNull(file, "file"), true);
    }

    static void write(Encoder to, Location location) {
        if (location.store == null) {
            to.unsigned(location.isReadOnly ? 2 : 1).text(location.file.toFile().getAbsolutePath());
        } else {
            long history = location.store.defaultHistory();
            to.unsigned(0).unsigned(InvalidException.unlessAtLeast(0, history, "the store's default history"));
        }
    }
}

package floodmark;

import java.util.List;
import java.util.Objects;

/**
 * An ordered map of bytes, which holds all state. Keys are ordered as by {@link java.util.Arrays#compareUnsigned}.
 *
 * <p>A read sees every write that returned before it. Keep each stream and each view to one writer. A failure is an
 * exception, never an empty answer. It reaches the caller as itself, and all that was not committed is rolled back.
 * A store is called on its caller's thread, and is never closed for you.
 */
public interface Store {
    /** A key and its value. */
    record Pair(byte[] key, byte[] value) {
        /** Refuses null. */
        public Pair {
            Objects.requireNonNull(key, "key");
            Objects.requireNonNull(value, "value");
        }
    }

    /** One step of a write: a put, or a delete if the value is null. The store may keep the arrays. */
    record Step(byte[] key, byte[] value) {
    }

    /** Returns the value of each key in order, with null for a key that has none. */
    List<byte[]> get(List<byte[]> keys);

    /** Returns in order the first {@code limit} pairs whose keys begin with the prefix and are not below the start. */
    List<Pair> scan(byte[] prefix, byte[] start, int limit);

    /** Applies the steps in order, and durably. A write that stops half way must leave a leading part of them. */
    void write(List<Step> steps);

    /** Returns how many changes a filter keeps here behind its window, unless its settings say. */
    default long defaultHistory() {
        return 20_000_000;
    }
}

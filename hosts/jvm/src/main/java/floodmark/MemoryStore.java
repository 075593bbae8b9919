package floodmark;

import java.util.Arrays;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/** A store on the heap. It ends with the process, after which repeats pass again. */
public final class MemoryStore implements Store {
    private final NavigableMap<byte[], byte[]> pairs = new TreeMap<>(Arrays::compareUnsigned);

    @Override
    public synchronized List<byte[]> get(List<byte[]> keys) {
        return keys.stream().map(pairs::get).toList();
    }

    @Override
    public synchronized List<Pair> scan(byte[] prefix, byte[] start, int limit) {
        byte[] first = Arrays.compareUnsigned(start, prefix) > 0 ? start : prefix;
        return pairs.tailMap(first, true).entrySet().stream()
                .takeWhile(pair -> startsWith(pair.getKey(), prefix))
                .limit(limit)
                .map(pair -> new Pair(pair.getKey(), pair.getValue()))
                .toList();
    }

    @Override
    public synchronized void write(List<Step> steps) {
        steps.forEach(step -> pairs.compute(step.key(), (key, earlier) -> step.value()));
    }

    @Override
    public long defaultHistory() {
        return 2_000_000;
    }

    private static boolean startsWith(byte[] key, byte[] prefix) {
        return key.length >= prefix.length && Arrays.equals(key, 0, prefix.length, prefix, 0, prefix.length);
    }
}

package floodmark.flink;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import floodmark.MemoryStore;
import floodmark.Store;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.flink.api.common.state.KeyedStateStore;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.state.KeyedStateBackend;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.util.function.FunctionUtils;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * A subtask's pairs, each in the keyed state of its partition. Every call moves the backend's current key.
 *
 * <p>A pair's name is its key in Latin-1, since on the heap two arrays are never the same key of a map. Such names sort
 * as the bytes do.
 */
final class KeyedPairs implements Store {
    private static final String STATE_NAME = "floodmark-pairs";

    private final KeyedStateBackend<String> backend;
    private final MapState<String, byte[]> pairs;
    /** A {@link MapState} has no order, and a scan goes across partitions. */
    private final NavigableSet<String> names = new TreeSet<>();

    KeyedPairs(KeyedStateBackend<String> backend, KeyedStateStore states) throws Exception {
        this.backend = backend;
        pairs = states.getMapState(
                new MapStateDescriptor<>(STATE_NAME, StringSerializer.INSTANCE, BytePrimitiveArraySerializer.INSTANCE));
        try (Stream<String> partitions = backend.getKeys(STATE_NAME, VoidNamespace.INSTANCE)) {
            for (String partition : partitions.toList()) {
                backend.setCurrentKey(partition);
                pairs.keys().forEach(names::add);
            }
        }
    }

    @Override
    public List<byte[]> get(List<byte[]> keys) {
        return keys.stream().map(FunctionUtils.uncheckedFunction(this::valueOf)).toList();
    }

    @Override
    public List<Pair> scan(byte[] prefix, byte[] start, int limit) {
        String beginning = nameOf(prefix);
        String least = nameOf(start);
        return names.tailSet(least.compareTo(beginning) > 0 ? least : beginning).stream()
                .takeWhile(name -> name.startsWith(beginning))
                .limit(limit)
                .map(name -> name.getBytes(ISO_8859_1))
                .map(FunctionUtils.uncheckedFunction((byte[] key) -> new Pair(key, valueOf(key))))
                .toList();
    }

    @Override
    public void write(List<Step> steps) {
        steps.forEach(ThrowingConsumer.unchecked(this::apply));
    }

    /** The default backend keeps its state on the heap. */
    @Override
    public long defaultHistory() {
        return new MemoryStore().defaultHistory();
    }

    private byte[] valueOf(byte[] key) throws Exception {
        String name = nameOf(key);
        if (!names.contains(name)) {
            return null;
        }
        backend.setCurrentKey(PartitionKeys.ownerOf(key));
        return pairs.get(name);
    }

    private void apply(Step step) throws Exception {
        String name = nameOf(step.key());
        if (step.value() != null) {
            backend.setCurrentKey(PartitionKeys.ownerOf(step.key()));
            pairs.put(name, step.value());
            names.add(name);
        } else if (names.remove(name)) {
            backend.setCurrentKey(PartitionKeys.ownerOf(step.key()));
            pairs.remove(name);
        }
    }

    private static String nameOf(byte[] key) {
        return new String(key, ISO_8859_1);
    }
}

package floodmark.streams;

import floodmark.MemoryStore;
import floodmark.Store;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** A filter's pairs in one of Streams' stores. Each step goes to the changelog at once, and so in order. */
record LoggedPairs(KeyValueStore<Bytes, byte[]> store) implements Store {
    /**
     * Keeps them in memory, where they are always what the changelog holds. After a crash under at-least-once, RocksDB
     * can keep writes that the changelog never got.
     */
    static LoggedPairs named(String name) {
        var inMemory = Stores.inMemoryKeyValueStore(name);
        return new LoggedPairs(Stores.keyValueStoreBuilder(inMemory, Serdes.Bytes(), Serdes.ByteArray()).build());
    }

    @Override
    public List<byte[]> get(List<byte[]> keys) {
        return keys.stream().map(key -> store.get(Bytes.wrap(key))).toList();
    }

    @Override
    public List<Pair> scan(byte[] prefix, byte[] start, int limit) {
        byte[] first = Arrays.compareUnsigned(start, prefix) > 0 ? start : prefix;
        List<Pair> found = new ArrayList<>();
        try (KeyValueIterator<Bytes, byte[]> pairs = store.range(Bytes.wrap(first), null)) {
            while (found.size() < limit && pairs.hasNext()) {
                KeyValue<Bytes, byte[]> pair = pairs.next();
                byte[] key = pair.key.get();
                if (!Arrays.equals(key, 0, Math.min(key.length, prefix.length), prefix, 0, prefix.length)) {
                    break;
                }
                found.add(new Pair(key, pair.value));
            }
        }
        return found;
    }

    @Override
    public void write(List<Step> steps) {
        steps.forEach(step -> store.put(Bytes.wrap(step.key()), step.value()));
    }

    @Override
    public long defaultHistory() {
        return new MemoryStore().defaultHistory();
    }

    void deleteAll() {
        write(scan(new byte[0], new byte[0], Integer.MAX_VALUE).stream().map(it -> new Step(it.key(), null)).toList());
    }
}

package floodmark;

import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * Where one partition stood at the last commit.
 *
 * @param lastOffset of the last record judged; resume after it
 * @param sources the logs that its changes came from
 * @param remembered its share of the window
 */
public record PartitionStatus(String topic, OptionalInt partition, OptionalLong lastOffset, Strategy strategy,
        int window, List<String> sources, int remembered, Counters counters) {
    static PartitionStatus read(Decoder from) {
        return new PartitionStatus(from.text(), from.optionalCount(), from.optionalSigned(), Strategy.read(from),
                from.count(), from.list(Decoder::text), from.count(), Counters.read(from));
    }
}

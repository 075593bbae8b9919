package floodmark;

import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * How far back one partition's proof reached at the last commit.
 *
 * @param changes its changes in the window and in the history
 * @param sinceMs a source time from which on every change is among those
 * @param hasArchive under {@code full}, further changes are kept by name, and are not counted
 */
public record PartitionReach(
        String topic, OptionalInt partition, long changes, OptionalLong sinceMs, boolean hasArchive) {
    static PartitionReach read(Decoder from) {
        return new PartitionReach(
                from.text(), from.optionalCount(), from.unsigned(), from.optionalSigned(), from.bool());
    }
}

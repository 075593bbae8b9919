package floodmark;

import java.util.Optional;
import java.util.OptionalLong;

/**
 * What a Debezium record means for a view.
 *
 * @param sourceTs its commit time, in milliseconds since 1970 UTC
 * @param reason why it touches the whole view, or touches partitions and has no time
 */
public record Reading(OptionalLong sourceTs, Delta delta, Optional<String> reason) {
    /** Returns the change to judge and commit. Without one, recompute the delta, and do neither. */
    public Optional<Change> change() {
        return sourceTs.stream().mapToObj(time -> new Change(time, delta)).findAny();
    }

    static Reading read(Decoder from) {
        return new Reading(from.optionalSigned(), Delta.read(from), from.optional(Decoder::text));
    }
}

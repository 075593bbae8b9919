package floodmark;

import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * The watermarks of one materialized view, from {@link State#view}.
 *
 * <p>Skipping an older change is sound only if a recompute reads the source's present state, and source times follow
 * the order of commits.
 */
public final class View {
    /** A view's name, how many of its partitions have a watermark, and the least of those. */
    public record Summary(String name, long partitions, Optional<Watermark> oldest) {
    }

    private final Instance instance;
    private final String name;

    View(Instance instance, String name) {
        this.instance = instance;
        this.name = Objects.requireNonNull(name, "name");
    }

    /** Drops the partitions that have applied something newer, advances the rest at once, and returns any rest. */
    public Optional<Delta> suppress(long sourceTs, Delta delta) {
        return instance.call(begin(Call.SUPPRESS).signed(sourceTs).value(delta, Delta::write)).optional(Delta::read);
    }

    /** Returns what {@link #suppress} would return for each change in turn, and stores nothing. */
    public List<Optional<Delta>> judge(List<Change> changes) {
        Encoder call = begin(Call.JUDGE_VIEW).list(changes, Change::write);
        return instance.call(call).list(from -> from.optional(Delta::read));
    }

    /** Advances the watermarks, once the survivors of these changes are recomputed. */
    public void commit(List<Change> changes) {
        instance.call(begin(Call.COMMIT_VIEW).list(changes, Change::write));
    }

    /** Returns the least watermark. */
    public Optional<Watermark> oldest() {
        return instance.call(begin(Call.OLDEST)).optional(Watermark::read);
    }

    /** Removes the watermarks of some partitions, and returns how many had one. */
    public long forget(List<Partition> partitions) {
        return instance.call(begin(Call.FORGET).list(partitions, Partition::write)).unsigned();
    }

    /** Removes the watermarks below a time, and returns how many there were. */
    public long forgetOlder(long sourceTs) {
        return instance.call(begin(Call.FORGET_OLDER).signed(sourceTs)).unsigned();
    }

    /** Removes the whole view, even a damaged one. */
    public void forgetAll() {
        instance.call(begin(Call.FORGET_VIEW));
    }

    private Encoder begin(Call call) {
        return call.with().text(name);
    }
}

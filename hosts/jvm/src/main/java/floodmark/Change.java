package floodmark;

import java.util.Objects;

/**
 * A change, as a view sees it.
 *
 * @param sourceTs when it committed in the source, in any unit that the view keeps to
 */
public record Change(long sourceTs, Delta delta) {
    /** Refuses null. */
    public Change {
        Objects.requireNonNull(delta, "delta");
    }

    static void write(Encoder to, Change change) {
        to.signed(change.sourceTs).value(change.delta, Delta::write);
    }
}

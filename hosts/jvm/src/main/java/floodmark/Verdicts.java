package floodmark;

import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.RandomAccess;

/** The verdicts on a batch, in its order. They take a byte each: only {@link #get} makes objects. */
public final class Verdicts extends AbstractList<Verdict> implements RandomAccess {
    private final byte[] reasons;
    /** Stands before the originals, until one is asked for. */
    private final Decoder rest;
    private Verdict.Original[] originals;

    Verdicts(Decoder from) {
        reasons = from.bytes();
        rest = from;
    }

    /** Says whether a record passes. */
    public boolean passes(int index) {
        return reason(index).passes();
    }

    /** Returns why a record passes or is dropped. */
    public Reason reason(int index) {
        return Reason.numbered(reasons[index]);
    }

    /** Returns the items whose records pass. There must be one item for each record. */
    public <T> List<T> passing(List<T> items) {
        if (items.size() != size()) {
            throw new InvalidException("there are " + items.size() + " items for " + size() + " verdicts");
        }
        List<T> passing = new ArrayList<>(size());
        int index = 0;
        for (T item : items) {
            if (passes(index++)) {
                passing.add(item);
            }
        }
        return passing;
    }

    @Override
    public Verdict get(int index) {
        return new Verdict(reason(index), Optional.ofNullable(originals()[index]));
    }

    @Override
    public int size() {
        return reasons.length;
    }

    private synchronized Verdict.Original[] originals() {
        if (originals == null) {
            var inOrder = rest.list(from -> new Verdict.Original(from.optionalCount(), from.optionalSigned()));
            originals = new Verdict.Original[size()];
            for (int index = 0, repeats = 0; index < size(); index++) {
                originals[index] = reason(index) == Reason.REPEAT ? inOrder.get(repeats++) : null;
            }
        }
        return originals;
    }
}

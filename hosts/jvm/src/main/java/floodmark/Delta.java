package floodmark;

import java.util.List;

/** The part of a view that a change touches: all of it, or some partitions, which may be none. */
public record Delta(boolean isWholeView, List<Partition> partitions) {
    /** All of the view, or an unknown part. */
    public static final Delta WHOLE_VIEW = new Delta(true, List.of());

    /** Refuses partitions beside the whole view. */
    public Delta {
        partitions = List.copyOf(partitions);
        if (isWholeView && !partitions.isEmpty()) {
            throw new InvalidException("a delta is the whole view or some partitions, and not both");
        }
    }

    /** Returns the delta with these partitions. */
    public static Delta of(Partition... partitions) {
        return new Delta(false, List.of(partitions));
    }

    static Delta read(Decoder from) {
        return from.bool() ? new Delta(false, from.list(Partition::read)) : WHOLE_VIEW;
    }

    static void write(Encoder to, Delta delta) {
        to.nullable(delta.isWholeView ? null : delta.partitions, (next, all) -> next.list(all, Partition::write));
    }
}

package floodmark;

/** The newest source time that a partition of a view has applied. */
public record Watermark(long sourceTs, Partition partition) {
    static Watermark read(Decoder from) {
        return new Watermark(from.signed(), Partition.read(from));
    }
}

package floodmark;

import java.util.List;

/**
 * The verdicts on a piece of a dump.
 *
 * @param passed the records that pass, as they came
 * @param reasons one for each record that the piece completed
 */
public record Sifted(byte[] passed, List<Reason> reasons) {
}

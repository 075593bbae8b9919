package floodmark;

import java.math.BigDecimal;
import java.util.Objects;

/** A number in a partition that is no 64-bit integer. It goes by its spelling: {@code 1.0} is not {@code 1.00}. */
public record JsonNumber(String spelling) {
    /** Refuses null. */
    public JsonNumber {
        Objects.requireNonNull(spelling, "spelling");
    }

    /** Returns its value. */
    public BigDecimal toBigDecimal() {
        return new BigDecimal(spelling);
    }

    @Override
    public String toString() {
        return spelling;
    }
}

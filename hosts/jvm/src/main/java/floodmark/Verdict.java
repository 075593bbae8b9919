package floodmark;

import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** Whether one record passes, and why. A {@link Reason#REPEAT} has an original. */
public record Verdict(Reason reason, Optional<Original> original) {
    /** The record, in the same topic, with which a repeat's change last passed. */
    public record Original(OptionalInt partition, OptionalLong offset) {
    }

    /** Says whether the record passes. */
    public boolean passes() {
        return reason.passes();
    }
}

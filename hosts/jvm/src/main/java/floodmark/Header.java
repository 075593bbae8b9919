package floodmark;

import java.util.Objects;

/** A header of a record. Its value may be null, and is not copied. */
public record Header(String name, byte[] value) {
    /** Refuses a null name. */
    public Header {
        Objects.requireNonNull(name, "name");
    }
}

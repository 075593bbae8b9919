package floodmark;

/** An argument or a setting is wrong. */
public final class InvalidException extends FloodmarkException {
    private static final long serialVersionUID = 1L;

    /** The message names the cause and the place. */
    public InvalidException(String message) {
        super(message);
    }

    /** Returns the number, or throws. */
    static long unlessAtLeast(long least, long number, String name) {
        if (number < least) {
            throw new InvalidException(name + " is " + number + "; it must be at least " + least);
        }
        return number;
    }
}

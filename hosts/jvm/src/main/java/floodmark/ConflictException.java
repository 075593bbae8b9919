package floodmark;

/** The stored state is sound, but unsafe to use with these settings. */
public final class ConflictException extends FloodmarkException {
    private static final long serialVersionUID = 1L;

    /** The message names the cause and the place. */
    public ConflictException(String message) {
        super(message);
    }
}

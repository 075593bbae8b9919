package floodmark;

/** The filter, tracker or state has been closed. */
public final class ClosedException extends FloodmarkException {
    private static final long serialVersionUID = 1L;

    /** The message names the cause and the place. */
    public ClosedException(String message) {
        super(message);
    }
}

package floodmark;

/** The stored state is damaged, or has a newer format. It was left as it is. */
public final class StateException extends FloodmarkException {
    private static final long serialVersionUID = 1L;

    /** The message names the cause and the place. */
    public StateException(String message) {
        super(message);
    }
}

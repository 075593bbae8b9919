package floodmark;

/** The component failed, ran out of memory or cannot run here. It takes no more calls; its last commit stands. */
public final class TrapException extends FloodmarkException {
    private static final long serialVersionUID = 1L;

    /** The message names the cause and the place. */
    public TrapException(String message) {
        super(message);
    }
}

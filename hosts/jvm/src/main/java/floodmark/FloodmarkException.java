package floodmark;

/** Why a call failed. What a {@link Store} or {@link Schemas} throws is not wrapped in one of these. */
public abstract class FloodmarkException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    FloodmarkException(String message) {
        super(message);
    }
}

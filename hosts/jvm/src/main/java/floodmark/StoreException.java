package floodmark;

/** The store failed, or broke its contract. All that was not committed is rolled back. */
public final class StoreException extends FloodmarkException {
    private static final long serialVersionUID = 1L;

    /** The message names the cause and the place. */
    public StoreException(String message) {
        super(message);
    }
}

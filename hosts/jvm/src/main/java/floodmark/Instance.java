package floodmark;

import java.lang.ref.Cleaner;
import java.util.List;

/** One running copy of the component. Calls and closing take turns, so the shim never sees two at once. */
final class Instance {
    private static final Cleaner CLEANER = Cleaner.create();
    private static final byte[] NO_BYTES = {};
    private static final int[] NO_WORDS = {};

    private final long handle;
    private final Cleaner.Cleanable freeing;
    private final Callbacks callbacks;
    private final Batch batch = new Batch();
    private boolean isInCall;
    private boolean isClosed;
    private TrapException trap;
    /** What a callback threw during this call. */
    private Throwable thrown;

    private Instance(Callbacks callbacks) {
        Shim.load();
        long allocated = allocate();
        this.callbacks = callbacks;
        handle = allocated;
        freeing = CLEANER.register(this, () -> free(allocated));
    }

    /** {@code schemas} may be null. */
    static Instance open(Location location, Schemas schemas, Encoder opening) {
        Instance instance = new Instance(new Callbacks(location.store(), schemas));
        try {
            instance.call(opening);
            return instance;
        } catch (Throwable failure) {
            instance.close();
            throw failure;
        }
    }

    boolean hasSchemas() {
        return callbacks.schemas() != null;
    }

    Decoder call(Encoder call) {
        return call(call, NO_BYTES, 0, 0);
    }

    synchronized Decoder call(Encoder call, byte[] data, int start, int length) {
        checkUsable();
        return exchange(call, data, start, length, NO_WORDS, 0);
    }

    synchronized Decoder call(Encoder call, List<BrokerRecord> records) {
        checkUsable();
        batch.pack(records);
        return exchange(call, batch.data(), 0, batch.dataLength(), batch.index(), batch.indexLength());
    }

    synchronized boolean hasTrapped() {
        return trap != null;
    }

    synchronized void close() {
        checkNotInCall();
        isClosed = true;
        freeing.clean();
    }

    private void checkUsable() {
        checkNotInCall();
        if (isClosed) {
            throw new ClosedException("the filter, tracker or state is closed; open another");
        }
        if (trap != null) {
            throw new TrapException("an earlier call failed for good, so close this and open another: "
                    + trap.getMessage());
        }
    }

    private void checkNotInCall() {
        if (isInCall) {
            throw new InvalidException("a store or a source of schemas must not call what it serves");
        }
    }

    private Decoder exchange(Encoder call, byte[] data, int start, int length, int[] index, int indexLength) {
        Decoder answer;
        isInCall = true;
        thrown = null;
        try {
            answer = new Decoder(answer(handle, call.finish(), data, start, length, index, indexLength));
        } finally {
            isInCall = false;
        }
        FloodmarkException failure = switch (answer.count()) {
            case 0 -> null;
            case 1 -> new InvalidException(answer.restAsText());
            case 2 -> new StoreException(answer.restAsText());
            case 3 -> new StateException(answer.restAsText());
            case 4 -> new ConflictException(answer.restAsText());
            default -> new TrapException(answer.restAsText());
        };
        if (failure instanceof TrapException fatal) {
            trap = fatal;
        }
        if (thrown != null || failure != null) {
            Instance.<RuntimeException>throwAsItIs(thrown == null ? failure : thrown);
        }
        return answer;
    }

    /** The shim calls this. */
    private byte[] callBack(byte[] question) {
        try {
            return callbacks.answer(new Decoder(question)).finish();
        } catch (Throwable failure) {
            thrown = failure;
            throw failure;
        }
    }

    /** A store in Kotlin or Scala can throw a checked exception. */
    @SuppressWarnings("unchecked")
    private static <T extends Throwable> void throwAsItIs(Throwable failure) throws T {
        throw (T) failure;
    }

    private static native long allocate();

    private static native void free(long handle);

    private native byte[] answer(
            long session, byte[] call, byte[] data, int start, int length, int[] index, int indexLength);
}

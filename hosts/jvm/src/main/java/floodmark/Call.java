package floodmark;

/** What the shim can be asked. {@code shim/src/session.rs} lists the same, in the same order. */
enum Call {
    OPEN_STATE, OPEN_FILTER, OPEN_TRACKER,
    JUDGE, SIFT, JUDGE_DECODED, SET_PARTITION_COUNT, COMMIT, ROLLBACK, TAKE_NOTICES, STATS,
    STATUS, REACH, BOOKMARK, RESET,
    READ, VIEWS, SUPPRESS, JUDGE_VIEW, COMMIT_VIEW, OLDEST, FORGET, FORGET_OLDER, FORGET_VIEW,
    TRACK, TRACK_CHANGES, DUE, IS_FULL,
    CREATE, COMPARE, EQUAL, HASH, STORE_NAME, DISPLAY, ENCODE, DECODE, TEXT_TO_JSON, JSON_TO_TEXT;

    /** Begins the call. Its arguments follow. */
    Encoder with() {
        return new Encoder().unsigned(ordinal());
    }
}

package floodmark;

import java.util.List;
import java.util.Objects;

/** Answers the questions of {@code shim/src/callback.rs}, and holds the answers to their contracts. */
record Callbacks(Store store, Schemas schemas) {
    Encoder answer(Decoder question) {
        return switch (question.count()) {
            case 0 -> get(question.list(Decoder::bytes));
            case 1 -> scan(question.bytes(), question.bytes(), (int) Math.min(question.unsigned(), Integer.MAX_VALUE));
            case 2 -> write(question.list(Callbacks::readStep));
            default -> schema(question.text(), question.optional(Decoder::text).orElse(null));
        };
    }

    private Encoder get(List<byte[]> keys) {
        List<byte[]> values = store.get(keys);
        if (values == null || values.size() != keys.size()) {
            throw new StoreException("the store's get returned " + (values == null ? "null" : values.size() + " values")
                    + " for " + keys.size() + " keys");
        }
        return new Encoder().list(values, (to, value) -> to.nullable(value, Encoder::bytes));
    }

    private Encoder scan(byte[] prefix, byte[] start, int limit) {
        List<Store.Pair> pairs = store.scan(prefix, start, limit);
        if (pairs == null || pairs.size() > limit || pairs.stream().anyMatch(Objects::isNull)) {
            throw new StoreException("the store's scan returned null, or more than its limit of " + limit + " pairs");
        }
        return new Encoder().list(pairs, (to, pair) -> to.bytes(pair.key()).bytes(pair.value()));
    }

    private Encoder write(List<Store.Step> steps) {
        store.write(steps);
        return new Encoder();
    }

    private Encoder schema(String id, String subject) {
        List<String> texts = schemas.fetch(id, subject);
        if (texts == null || texts.stream().anyMatch(Objects::isNull)) {
            throw new InvalidException("null was given for schema " + id + "; give an empty list if there is none");
        }
        return new Encoder().list(texts, Encoder::text);
    }

    private static Store.Step readStep(Decoder from) {
        return new Store.Step(from.bytes(), from.optional(Decoder::bytes).orElse(null));
    }
}

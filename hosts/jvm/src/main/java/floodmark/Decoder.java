package floodmark;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Function;

/** Reads values from the shim, in postcard's format. */
final class Decoder {
    private final byte[] input;
    private int at;

    Decoder(byte[] input) {
        this.input = input;
    }

    long unsigned() {
        long number = 0;
        for (int shift = 0; true; shift += 7) {
            byte next = input[at++];
            number |= (next & 0x7fL) << shift;
            if (next >= 0) {
                return number;
            }
        }
    }

    int count() {
        return Math.toIntExact(unsigned());
    }

    long signed() {
        long zigzag = unsigned();
        return zigzag >>> 1 ^ -(zigzag & 1);
    }

    boolean bool() {
        return unsigned() != 0;
    }

    byte[] bytes() {
        int length = count();
        at += length;
        return Arrays.copyOfRange(input, at - length, at);
    }

    String text() {
        return new String(bytes(), StandardCharsets.UTF_8);
    }

    String restAsText() {
        return new String(input, at, input.length - at, StandardCharsets.UTF_8);
    }

    OptionalInt optionalCount() {
        return bool() ? OptionalInt.of(count()) : OptionalInt.empty();
    }

    OptionalLong optionalSigned() {
        return bool() ? OptionalLong.of(signed()) : OptionalLong.empty();
    }

    <T> Optional<T> optional(Function<Decoder, T> read) {
        return bool() ? Optional.of(read.apply(this)) : Optional.empty();
    }

    <T> List<T> list(Function<Decoder, T> read) {
        int size = count();
        List<T> items = new ArrayList<>(size);
        while (items.size() < size) {
            items.add(read.apply(this));
        }
        return Collections.unmodifiableList(items);
    }
}

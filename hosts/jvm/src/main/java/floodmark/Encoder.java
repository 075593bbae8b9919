package floodmark;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.Map;
import java.util.function.BiConsumer;

/** Writes values for the shim, in postcard's format. */
final class Encoder {
    private final ByteArrayOutputStream output = new ByteArrayOutputStream();

    /** Unlike {@link String#getBytes}, this never turns two texts into one. */
    static byte[] utf8(String text) {
        for (int at = 0; at < text.length(); at++) {
            if (Character.isSurrogate(text.charAt(at)) && Character.isBmpCodePoint(text.codePointAt(at++))) {
                throw new InvalidException("a text has half a surrogate pair at index " + (at - 1));
            }
        }
        return text.getBytes(StandardCharsets.UTF_8);
    }

    Encoder unsigned(long number) {
        long rest = number;
        for (; rest >>> 7 != 0; rest >>>= 7) {
            output.write((int) rest | 0x80);
        }
        output.write((int) rest);
        return this;
    }

    Encoder signed(long number) {
        return unsigned(number << 1 ^ number >> 63);
    }

    Encoder bool(boolean value) {
        return unsigned(value ? 1 : 0);
    }

    Encoder bytes(byte[] bytes) {
        unsigned(bytes.length).output.writeBytes(bytes);
        return this;
    }

    Encoder text(String text) {
        return bytes(utf8(text));
    }

    <T> Encoder value(T value, BiConsumer<Encoder, T> write) {
        write.accept(this, value);
        return this;
    }

    <T> Encoder nullable(T value, BiConsumer<Encoder, T> write) {
        return value == null ? bool(false) : bool(true).value(value, write);
    }

    <T> Encoder list(Collection<? extends T> items, BiConsumer<Encoder, T> write) {
        unsigned(items.size());
        items.forEach(item -> write.accept(this, item));
        return this;
    }

    Encoder named(Map<String, String> named) {
        return list(named.entrySet(), (to, entry) -> to.text(entry.getKey()).text(entry.getValue()));
    }

    byte[] finish() {
        return output.toByteArray();
    }
}

import floodmark.Filter;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;

/** Takes the repeats out of a dump on standard input: {@code java -cp JAR Dedup.java STATE < DUMP}. */
final class Dedup {
    public static void main(String[] arguments) throws IOException {
        // System.out would hide a write that fails.
        try (Filter filter = Filter.open(Path.of(arguments[0]));
                OutputStream output = new FileOutputStream(FileDescriptor.out)) {
            byte[] piece = new byte[1 << 20];
            for (boolean isLast = false; !isLast; ) {
                int length = System.in.read(piece);
                isLast = length < 0;
                output.write(filter.sift(piece, 0, Math.max(length, 0), isLast).passed());
                // Only after the output: a crash in between costs repeats, and never a change.
                filter.commit();
            }
        }
    }
}

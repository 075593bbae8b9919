package floodmark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.tukaani.xz.XZInputStream;

/** A real stream from {@code tests/data/captures}, with the numbers of its repeats, from 0. */
public record Recording(byte[] dump, List<BrokerRecord> records, Set<Integer> repeats) {
    /** The directory {@code tests/data}. */
    public static final Path DATA = Path.of(System.getProperty("floodmark.root"), "tests", "data");
    /** The schemas of {@code avro/pg-avro}. */
    public static final Schemas AVRO =
            (id, subject) -> List.of(text(DATA.resolve("captures/avro/pg-avro.schemas/" + id + ".avsc")));

    private static final ObjectMapper JSON = new ObjectMapper();

    /** Reads one, such as {@code pg-interleaved}. */
    public static Recording named(String name) {
        Path captures = DATA.resolve("captures");
        try (InputStream input = new XZInputStream(Files.newInputStream(captures.resolve(name + ".jsonl.xz")))) {
            byte[] dump = input.readAllBytes();
            // kcat writes bytes above ASCII as they are, and Latin-1 keeps them so.
            List<BrokerRecord> records = new String(dump, ISO_8859_1).lines().map(it -> record(json(it))).toList();
            var repeats = text(captures.resolve(name + ".repeats")).lines().map(line -> Integer.parseInt(line) - 1);
            return new Recording(dump, records, repeats.collect(Collectors.toSet()));
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    /** Returns the records that are no repeats. */
    public List<BrokerRecord> changes() {
        return IntStream.range(0, records.size()).filter(it -> !repeats.contains(it)).mapToObj(records::get).toList();
    }

    /** Returns the number of a repeat that has repeats on both sides. */
    public int insideReplay() {
        return repeats.stream().filter(it -> repeats.containsAll(List.of(it - 9, it + 9))).sorted().findFirst().get();
    }

    static String text(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    static JsonNode json(String line) {
        try {
            return JSON.readTree(line);
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    private static BrokerRecord record(JsonNode line) {
        List<Header> headers = new ArrayList<>();
        for (int at = 0; at < line.path("headers").size(); at += 2) {
            headers.add(new Header(line.get("headers").get(at).asText(), bytes(line.get("headers").get(at + 1))));
        }
        return BrokerRecord.of(bytes(line.get("key")), bytes(line.get("payload")))
                .at(line.get("topic").asText(), line.get("partition").asInt(), line.get("offset").asLong())
                .withTimestampMs(line.get("ts").asLong())
                .withHeaders(headers);
    }

    private static byte[] bytes(JsonNode text) {
        return text.isNull() ? null : text.asText().getBytes(ISO_8859_1);
    }
}

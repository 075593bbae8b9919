import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import floodmark.BrokerRecord;
import floodmark.Filter;
import floodmark.Header;
import floodmark.Schemas;
import floodmark.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** Drives the installed jar, as driver.py and driver.mjs do their packages. Only {@code plain} needs Jackson. */
final class Driver {
    private static final int BATCH = 1_000;
    private static final int PIECE_BYTES = 65_521;
    private static final int WARM_UP = 100_000;

    public static void main(String[] given) throws IOException {
        List<String> arguments = List.of(given);
        Path first = Path.of(given[1]);
        switch (given[0]) {
            case "records" -> judge(load(first), Path.of(given[2]), settings(arguments, 4), schemasIn(given[3]));
            case "dump" -> sift(first, Path.of(given[2]), settings(arguments, 4), schemasIn(given[3]));
            case "time" -> time(load(first), suffix -> committing(Path.of(given[2] + suffix), settings(arguments, 3)));
            case "plain" -> time(load(first), suffix -> new Plain()::passing);
            case "open" -> timeOpening(first, arguments);
            default -> throw new IllegalArgumentException("no such command: " + given[0]);
        }
    }

    private static Settings settings(List<String> arguments, int first) {
        Settings settings = Settings.defaults();
        for (String pair : arguments.subList(first, arguments.size())) {
            settings = settings.with(pair.split("=", 2)[0], pair.split("=", 2)[1]);
        }
        return settings;
    }

    private static Schemas schemasIn(String directory) {
        return (id, subject) -> Stream.of(".avsc", ".proto")
                .map(ending -> Path.of(directory, id + ending))
                .filter(Files::exists)
                .map(Driver::text)
                .toList();
    }

    private static String text(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    private static List<BrokerRecord> load(Path file) throws IOException {
        try (Stream<String> lines = Files.lines(file)) {
            return lines.map(line -> record(line.split("\t", -1))).toList();
        }
    }

    private static BrokerRecord record(String[] columns) {
        List<Header> headers = new ArrayList<>();
        for (int at = 6; at < columns.length; at += 2) {
            headers.add(new Header(columns[at], bytes(columns[at + 1])));
        }
        BrokerRecord record = BrokerRecord.of(bytes(columns[4]), bytes(columns[5]));
        record = record.withTopic(columns[0]).withHeaders(headers);
        record = columns[1].isEmpty() ? record : record.withPartition(Integer.parseInt(columns[1]));
        record = columns[2].isEmpty() ? record : record.withOffset(Long.parseLong(columns[2]));
        return columns[3].isEmpty() ? record : record.withTimestampMs(Long.parseLong(columns[3]));
    }

    private static byte[] bytes(String column) {
        return column.equals("-") ? null : Base64.getDecoder().decode(column);
    }

    private static List<List<BrokerRecord>> batches(List<BrokerRecord> records) {
        return IntStream.iterate(0, first -> first < records.size(), first -> first + BATCH)
                .mapToObj(first -> List.copyOf(records.subList(first, Math.min(first + BATCH, records.size()))))
                .toList();
    }

    private static void judge(List<BrokerRecord> records, Path state, Settings settings, Schemas schemas) {
        int middle = records.size() / 2;
        for (List<BrokerRecord> half : List.of(records.subList(0, middle), records.subList(middle, records.size()))) {
            try (Filter filter = Filter.open(state, settings, schemas)) {
                for (List<BrokerRecord> batch : batches(half)) {
                    Stream<String> lines = filter.judge(batch).stream().map(verdict -> verdict.reason() + "\n");
                    System.out.print(lines.collect(Collectors.joining()));
                    filter.commit();
                }
            }
        }
    }

    private static void sift(Path dump, Path state, Settings settings, Schemas schemas) throws IOException {
        try (InputStream input = Files.newInputStream(dump); Filter filter = Filter.open(state, settings, schemas)) {
            for (boolean isLast = false; !isLast; ) {
                byte[] piece = input.readNBytes(PIECE_BYTES);
                isLast = piece.length == 0;
                System.out.write(filter.sift(piece, isLast).passed());
                System.out.flush();
                filter.commit();
            }
        }
    }

    private static UnaryOperator<List<BrokerRecord>> committing(Path state, Settings settings) {
        Filter filter = Filter.open(state, settings);
        return batch -> {
            List<BrokerRecord> passed = filter.passing(batch);
            filter.commit();
            return passed;
        };
    }

    private static void time(List<BrokerRecord> records, Function<String, UnaryOperator<List<BrokerRecord>>> start) {
        batches(records.subList(0, Math.min(WARM_UP, records.size()))).forEach(start.apply(".warm")::apply);
        List<List<BrokerRecord>> work = batches(records);
        UnaryOperator<List<BrokerRecord>> passing = start.apply("");
        // The collector's work on the loaded records belongs to the loading, and it goes on in the background.
        System.gc();
        LockSupport.parkNanos(Duration.ofSeconds(1).toNanos());
        Duration cpu = cpuTime();
        long wall = System.nanoTime();
        long passed = 0;
        for (List<BrokerRecord> batch : work) {
            passed += passing.apply(batch).size();
        }
        double wallSeconds = (System.nanoTime() - wall) / 1e9;
        System.out.println(passed + " " + cpuTime().minus(cpu).toNanos() / 1e9 + " " + wallSeconds);
    }

    private static Duration cpuTime() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
    }

    private static void timeOpening(Path state, List<String> arguments) {
        long start = System.nanoTime();
        Filter filter = Filter.open(state, settings(arguments, 2));
        System.out.println((System.nanoTime() - start) / 1e9);
        filter.close();
    }

    /** The peer. Jackson's streaming parser is faster here than its tree, and needs no text of the rows. */
    private static final class Plain {
        private record Change(long lsn, String op, long rowsHash) {
        }

        private final JsonFactory json = new JsonFactory();
        private final CRC32C rows = new CRC32C();
        private final Set<Change> seen = new HashSet<>();

        List<BrokerRecord> passing(List<BrokerRecord> batch) {
            List<BrokerRecord> passed = new ArrayList<>(batch.size());
            for (BrokerRecord record : batch) {
                try (JsonParser parser = json.createParser(record.value())) {
                    if (seen.add(read(parser, record.value()))) {
                        passed.add(record);
                    }
                } catch (IOException cause) {
                    throw new UncheckedIOException(cause);
                }
            }
            return passed;
        }

        private Change read(JsonParser parser, byte[] value) throws IOException {
            long lsn = 0;
            String op = null;
            rows.reset();
            parser.nextToken();
            for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                parser.nextToken();
                switch (name) {
                    case "before", "after" -> hashRow(parser, value);
                    case "source" -> lsn = readLsn(parser);
                    case "op" -> op = parser.getText();
                    default -> parser.skipChildren();
                }
            }
            return new Change(lsn, op, rows.getValue());
        }

        private void hashRow(JsonParser parser, byte[] value) throws IOException {
            if (parser.currentToken() == JsonToken.START_OBJECT) {
                int start = (int) parser.currentTokenLocation().getByteOffset();
                rows.update(value, start, (int) parser.skipChildren().currentLocation().getByteOffset() - start);
            }
        }

        private static long readLsn(JsonParser parser) throws IOException {
            long lsn = 0;
            for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                parser.nextToken();
                if (name.equals("lsn")) {
                    lsn = parser.getLongValue();
                } else {
                    parser.skipChildren();
                }
            }
            return lsn;
        }
    }
}

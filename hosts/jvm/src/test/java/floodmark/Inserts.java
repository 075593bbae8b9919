package floodmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.stream.IntStream;

/** Small records in the form of PostgreSQL's inserts. */
public final class Inserts {
    private Inserts() {
    }

    /** Returns the insert of row {@code lsn} at that position and time. It has no partition or offset. */
    public static BrokerRecord insert(int lsn) {
        String value = "{\"before\":null,\"after\":{\"id\":" + lsn + ",\"region\":\"eu\"},\"op\":\"c\","
                + "\"source\":{\"connector\":\"postgresql\",\"lsn\":" + lsn + ",\"ts_ms\":" + lsn + "}}";
        return BrokerRecord.of(("{\"id\":" + lsn + "}").getBytes(UTF_8), value.getBytes(UTF_8)).withTopic("orders");
    }

    /** Returns an insert for each position. */
    public static List<BrokerRecord> inserts(int... lsns) {
        return IntStream.of(lsns).mapToObj(Inserts::insert).toList();
    }
}

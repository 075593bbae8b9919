package floodmark.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import floodmark.BrokerRecord;
import floodmark.InvalidException;
import floodmark.StateException;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/** Flink's key for a topic's partition. Savepoints hold these keys, so their form must never change. */
final class PartitionKeys {
    private PartitionKeys() {
    }

    static String of(BrokerRecord record) {
        if (record.partition().isEmpty() || record.offset().isEmpty()) {
            throw new InvalidException("a record of \"" + record.topic() + "\" lacks its partition or offset; "
                    + "read records with KafkaRecords.whole(), or give both with BrokerRecord.at");
        }
        return of(record.topic(), record.partition().getAsInt());
    }

    /** In the stored format, a key begins with its space, its stream, its topic and its partition. */
    static String ownerOf(byte[] storeKey) {
        ByteBuffer parts = ByteBuffer.wrap(storeKey, 1, storeKey.length - 1);
        String stream = text(parts);
        String topic = text(parts);
        boolean hasNumber = stream != null && topic != null && parts.hasRemaining() && parts.get() == 'i';
        long partition = hasNumber ? parts.getLong() ^ Long.MIN_VALUE : -1;
        if (partition < 0) {
            throw new StateException("the key " + HexFormat.of().formatHex(storeKey) + " belongs to no partition");
        }
        return of(topic, partition);
    }

    private static String of(String topic, long partition) {
        return topic + "-" + partition;
    }

    /** Returns null if the next part is no text. */
    private static String text(ByteBuffer parts) {
        if (!parts.hasRemaining() || parts.get() != 's') {
            return null;
        }
        byte[] bytes = new byte[parts.getInt()];
        parts.get(bytes);
        return new String(bytes, UTF_8);
    }
}

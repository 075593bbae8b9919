package floodmark.flink;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import floodmark.BrokerRecord;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.Test;

class KafkaRecordsTest {
    @Test
    void aTombstoneGoesFromSourceToSinkWithAllItsParts() throws IOException {
        byte[] key = {(byte) 0xff, 0};
        var headers = new RecordHeaders().add("café", new byte[0]).add("twice", null).add("twice", key);
        List<BrokerRecord> read = new ArrayList<>();
        KafkaRecords.whole().deserialize(new ConsumerRecord<>("orders", 2, 1L << 40, 5L, TimestampType.CREATE_TIME,
                2, -1, key, null, headers, Optional.empty()), new ListCollector<>(read));

        BrokerRecord sent = restored(read.get(0));
        var written = KafkaRecords.into(record -> record.topic() + ".clean").serialize(sent, null, 9L);
        assertEquals(1L << 40, sent.offset().getAsLong());
        assertEquals(List.of("orders.clean", 2, 5L, headers),
                List.of(written.topic(), written.partition(), written.timestamp(), written.headers()));
        assertArrayEquals(key, written.key());
        assertNull(written.value());
    }

    @Test
    void whatARecordLacksStaysAbsentAndEmptyBytesStayEmpty() throws IOException {
        BrokerRecord sent = restored(BrokerRecord.of(new byte[0]));
        assertTrue(sent.partition().isEmpty() && sent.offset().isEmpty() && sent.timestampMs().isEmpty());
        assertNull(sent.key());
        assertArrayEquals(new byte[0], sent.value());
    }

    /** Writes a record after its serializer, as a checkpoint does, and reads both back. */
    private static BrokerRecord restored(BrokerRecord record) throws IOException {
        TypeSerializer<BrokerRecord> serializer = KafkaRecords.whole().getProducedType().createSerializer(null);
        DataOutputSerializer output = new DataOutputSerializer(64);
        TypeSerializerSnapshot.writeVersionedSnapshot(output, serializer.snapshotConfiguration());
        serializer.serialize(record, output);
        DataInputDeserializer input = new DataInputDeserializer(output.getCopyOfBuffer());
        ClassLoader loader = KafkaRecordsTest.class.getClassLoader();
        return TypeSerializerSnapshot.<BrokerRecord>readVersionedSnapshot(input, loader)
                .restoreSerializer()
                .deserialize(input);
    }
}

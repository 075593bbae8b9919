package floodmark.flink;

import floodmark.BrokerRecord;
import floodmark.Header;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.TopicSelector;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Reads and writes Kafka's records whole. Only this class needs Flink's Kafka connector. */
public final class KafkaRecords {
    private KafkaRecords() {
    }

    /** For a {@code KafkaSource}: keeps each record's bytes, headers and place, and keeps tombstones. */
    public static KafkaRecordDeserializationSchema<BrokerRecord> whole() {
        return new Reader();
    }

    /** For a {@code KafkaSink}: writes each record as it came, to the partition of the same number in another topic. */
    public static KafkaRecordSerializationSchema<BrokerRecord> into(TopicSelector<BrokerRecord> topics) {
        Objects.requireNonNull(topics, "topics");
        return (record, context, eventTime) -> toKafka(topics.apply(record), record);
    }

    private static ProducerRecord<byte[], byte[]> toKafka(String topic, BrokerRecord record) {
        Integer partition = record.partition().isPresent() ? record.partition().getAsInt() : null;
        Long timestampMs = record.timestampMs().isPresent() ? record.timestampMs().getAsLong() : null;
        var written = new ProducerRecord<>(topic, partition, timestampMs, record.key(), record.value());
        record.headers().forEach(header -> written.headers().add(header.name(), header.value()));
        return written;
    }

    private static final class Reader implements KafkaRecordDeserializationSchema<BrokerRecord> {
        private static final long serialVersionUID = 1L;

        @Override
        public void deserialize(ConsumerRecord<byte[], byte[]> read, Collector<BrokerRecord> to) {
            List<Header> headers =
                    Arrays.stream(read.headers().toArray()).map(it -> new Header(it.key(), it.value())).toList();
            BrokerRecord record = BrokerRecord.of(read.key(), read.value())
                    .at(read.topic(), read.partition(), read.offset())
                    .withHeaders(headers);
            boolean hasTimestamp = read.timestamp() != ConsumerRecord.NO_TIMESTAMP;
            to.collect(hasTimestamp ? record.withTimestampMs(read.timestamp()) : record);
        }

        @Override
        public TypeInformation<BrokerRecord> getProducedType() {
            return BrokerRecordType.INSTANCE;
        }
    }
}

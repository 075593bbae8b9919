import floodmark.BrokerRecord;
import floodmark.flink.FlinkFilter;
import floodmark.flink.KafkaRecords;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A Flink job that copies a topic without its repeats. Its arguments are {@code BROKERS INPUT OUTPUT}. */
public final class FlinkDedup {
    /** Runs the job. The output needs as many partitions as the input. */
    public static void main(String[] arguments) throws Exception {
        KafkaSource<BrokerRecord> source = KafkaSource.<BrokerRecord>builder()
                .setBootstrapServers(arguments[0])
                .setTopics(arguments[1])
                .setGroupId("dedup-" + arguments[1])
                .setProperty("isolation.level", "read_committed")
                .setDeserializer(KafkaRecords.whole())
                .build();
        KafkaSink<BrokerRecord> sink = KafkaSink.<BrokerRecord>builder()
                .setBootstrapServers(arguments[0])
                .setRecordSerializer(KafkaRecords.into(record -> arguments[2]))
                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                .setTransactionalIdPrefix("dedup-" + arguments[2])
                .setProperty("transaction.timeout.ms", "900000")
                .build();

        StreamExecutionEnvironment job = StreamExecutionEnvironment.getExecutionEnvironment();
        job.enableCheckpointing(5_000);
        var records = job.fromSource(source, WatermarkStrategy.noWatermarks(), "input").uid("input");
        FlinkFilter.named("dedup").apply(records).sinkTo(sink).uid("output");
        job.execute("dedup");
    }
}

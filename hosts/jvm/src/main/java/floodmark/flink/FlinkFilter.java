package floodmark.flink;

import floodmark.BrokerRecord;
import floodmark.InvalidException;
import floodmark.Schemas;
import floodmark.Settings;
import java.io.Serializable;
import java.util.Objects;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.runtime.partitioner.ForwardPartitioner;

/**
 * Takes the repeats out of a stream. It is immutable: each {@code with} returns a copy.
 *
 * <pre>{@code
 * DataStream<BrokerRecord> changes = FlinkFilter.named("dedup").apply(records);
 * }</pre>
 *
 * <p>Put it straight after a source of {@link KafkaRecords#whole whole records}. Its state is in Flink's checkpoints,
 * and follows each partition when the job is rescaled.
 */
public final class FlinkFilter {
    /** Schemas that Flink can send to its tasks. Each subtask has a copy. */
    @FunctionalInterface
    public interface SerializableSchemas extends Schemas, Serializable {
    }

    private final String name;
    private final Settings settings;
    private final SerializableSchemas schemas;

    private FlinkFilter(String name, Settings settings, SerializableSchemas schemas) {
        this.name = Objects.requireNonNull(name, "name");
        this.settings = Objects.requireNonNull(settings, "settings");
        this.schemas = schemas;
    }

    /** Gives the operator's name and its uid, by which a savepoint finds its state. Keep it from release to release. */
    public static FlinkFilter named(String name) {
        return new FlinkFilter(name, Settings.defaults(), null);
    }

    /** Gives settings. The window and the history are bounds for a TaskManager, which the job's filters there share. */
    public FlinkFilter withSettings(Settings given) {
        return new FlinkFilter(name, given, schemas);
    }

    /** Gives the schemas of Avro and Protobuf records. */
    public FlinkFilter withSchemas(SerializableSchemas given) {
        return new FlinkFilter(name, settings, given);
    }

    /** Returns the records that pass, as they came. Each needs its topic, partition and offset. */
    public SingleOutputStreamOperator<BrokerRecord> apply(DataStream<BrokerRecord> records) {
        records.getTransformation().getTransitivePredecessors().forEach(this::refuseIfShuffle);
        KeyedStream<BrokerRecord, String> keyed = records.keyBy(PartitionKeys::of, Types.STRING);
        // Then no checkpoint holds unjudged records, whose order would rest on how a rescale deals them out.
        ((PartitionTransformation<?>) keyed.getTransformation()).getPartitioner().disableUnalignedCheckpoints();
        return keyed.transform(name, BrokerRecordType.INSTANCE, operator()).uid(name);
    }

    FilterOperator operator() {
        Settings safe = settings.withTruncatesByPartition(true).withScratch(false);
        // A restore takes the state back with the offsets, so a ledger of offsets would only swell each checkpoint.
        safe = safe.named("reread-depth").isPresent() ? safe : safe.withRereadDepth(0);
        return new FilterOperator(name, safe, schemas);
    }

    private void refuseIfShuffle(Transformation<?> step) {
        if (step instanceof PartitionTransformation<?> it && !(it.getPartitioner() instanceof ForwardPartitioner)) {
            throw new InvalidException(name + ": its input has been shuffled (" + it.getPartitioner()
                    + "), which can break a partition's order; put the filter straight after the source");
        }
    }
}

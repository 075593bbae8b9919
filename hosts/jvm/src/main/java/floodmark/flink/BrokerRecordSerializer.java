package floodmark.flink;

import floodmark.BrokerRecord;
import floodmark.Header;
import java.io.IOException;
import java.util.List;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.base.TypeSerializerSingleton;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.types.StringValue;

/** A job may keep records in its own state, so this layout must never change. */
public final class BrokerRecordSerializer extends TypeSerializerSingleton<BrokerRecord> {
    private static final long serialVersionUID = 1L;
    private static final int NONE = -1;
    private static final long NO_TIMESTAMP = Long.MIN_VALUE;

    /** Flink restores it by name. */
    public static final class Snapshot extends SimpleTypeSerializerSnapshot<BrokerRecord> {
        /** For Flink. */
        public Snapshot() {
            super(BrokerRecordSerializer::new);
        }
    }

    BrokerRecordSerializer() {
    }

    @Override
    public void serialize(BrokerRecord record, DataOutputView to) throws IOException {
        write(record.key(), to);
        write(record.value(), to);
        StringValue.writeString(record.topic(), to);
        to.writeInt(record.partition().orElse(NONE));
        to.writeLong(record.offset().orElse(NONE));
        to.writeLong(record.timestampMs().orElse(NO_TIMESTAMP));
        to.writeInt(record.headers().size());
        for (Header header : record.headers()) {
            StringValue.writeString(header.name(), to);
            write(header.value(), to);
        }
    }

    @Override
    public BrokerRecord deserialize(DataInputView from) throws IOException {
        BrokerRecord record = BrokerRecord.of(bytes(from), bytes(from)).withTopic(StringValue.readString(from));
        int partition = from.readInt();
        long offset = from.readLong();
        long timestampMs = from.readLong();
        Header[] headers = new Header[from.readInt()];
        for (int index = 0; index < headers.length; index++) {
            headers[index] = new Header(StringValue.readString(from), bytes(from));
        }
        record = partition == NONE ? record : record.withPartition(partition);
        record = offset == NONE ? record : record.withOffset(offset);
        record = timestampMs == NO_TIMESTAMP ? record : record.withTimestampMs(timestampMs);
        return record.withHeaders(List.of(headers));
    }

    @Override
    public BrokerRecord deserialize(BrokerRecord reuse, DataInputView from) throws IOException {
        return deserialize(from);
    }

    /** Nobody may write to a record's arrays. */
    @Override
    public boolean isImmutableType() {
        return true;
    }

    @Override
    public BrokerRecord copy(BrokerRecord record) {
        return record;
    }

    @Override
    public BrokerRecord copy(BrokerRecord record, BrokerRecord reuse) {
        return record;
    }

    @Override
    public void copy(DataInputView from, DataOutputView to) throws IOException {
        serialize(deserialize(from), to);
    }

    @Override
    public BrokerRecord createInstance() {
        return BrokerRecord.of(null);
    }

    @Override
    public int getLength() {
        return -1;
    }

    @Override
    public TypeSerializerSnapshot<BrokerRecord> snapshotConfiguration() {
        return new Snapshot();
    }

    private static void write(byte[] bytes, DataOutputView to) throws IOException {
        to.writeInt(bytes == null ? NONE : bytes.length);
        if (bytes != null) {
            to.write(bytes);
        }
    }

    private static byte[] bytes(DataInputView from) throws IOException {
        int length = from.readInt();
        if (length == NONE) {
            return null;
        }
        byte[] bytes = new byte[length];
        from.readFully(bytes);
        return bytes;
    }
}

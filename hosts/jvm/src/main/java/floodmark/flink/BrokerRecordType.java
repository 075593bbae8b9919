package floodmark.flink;

import floodmark.BrokerRecord;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;

/** Flink's type for a {@link BrokerRecord}, without Kryo. Give it to {@code returns} after a step that makes them. */
public final class BrokerRecordType extends TypeInformation<BrokerRecord> {
    /** The type. */
    public static final TypeInformation<BrokerRecord> INSTANCE = new BrokerRecordType();

    private static final long serialVersionUID = 1L;

    private BrokerRecordType() {
    }

    @Override
    public TypeSerializer<BrokerRecord> createSerializer(SerializerConfig config) {
        return new BrokerRecordSerializer();
    }

    @Override
    public Class<BrokerRecord> getTypeClass() {
        return BrokerRecord.class;
    }

    @Override
    public boolean isBasicType() {
        return false;
    }

    @Override
    public boolean isTupleType() {
        return false;
    }

    @Override
    public boolean isKeyType() {
        return false;
    }

    @Override
    public int getArity() {
        return 1;
    }

    @Override
    public int getTotalFields() {
        return 1;
    }

    @Override
    public boolean canEqual(Object other) {
        return other instanceof BrokerRecordType;
    }

    @Override
    public boolean equals(Object other) {
        return canEqual(other);
    }

    @Override
    public int hashCode() {
        return toString().hashCode();
    }

    @Override
    public String toString() {
        return "BrokerRecord";
    }
}

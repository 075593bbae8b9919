package floodmark;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;

/** Records in the two arrays that {@code judge-packed} takes. The arrays serve again for the next batch. */
final class Batch {
    private static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final int WORDS_PER_RECORD = 13;
    private static final int KEPT_NAMES = 16;
    private static final int KEPT_BYTES = 16 << 20;
    /** The component has to hold the batch in its own memory too. */
    private static final int MAX_BYTES = 512 << 20;

    /** A record's headers mostly have the names of the one before it. */
    private final String[] names = new String[KEPT_NAMES];
    private final byte[][] encodedNames = new byte[KEPT_NAMES][];
    private byte[] data = {};
    private int[] index = {};
    private int dataLength;
    private int indexLength;

    void pack(List<BrokerRecord> records) {
        if (data.length > KEPT_BYTES) {
            data = new byte[0];
        }
        dataLength = 0;
        indexLength = 0;
        String topic = null;
        int topicStart = 0;
        int topicLength = 0;
        for (BrokerRecord record : records) {
            try {
                if (record == null) {
                    throw new InvalidException("it is null");
                }
                if (!record.topic().equals(topic)) {
                    topic = record.topic();
                    topicStart = dataLength;
                    topicLength = append(Encoder.utf8(topic));
                }
                add(record, topicStart, topicLength);
            } catch (InvalidException cause) {
                int number = indexLength / WORDS_PER_RECORD;
                throw new InvalidException("record " + number + " of the batch: " + cause.getMessage());
            }
        }
    }

    private void add(BrokerRecord record, int topicStart, int topicLength) {
        if (index.length < indexLength + WORDS_PER_RECORD) {
            index = Arrays.copyOf(index, 2 * indexLength + WORDS_PER_RECORD);
        }
        int at = indexLength;
        index[at] = topicStart;
        index[at + 1] = topicLength;
        index[at + 2] = dataLength;
        index[at + 3] = append(record.key());
        index[at + 4] = dataLength;
        index[at + 5] = append(record.value());
        index[at + 6] = dataLength;
        List<Header> headers = record.headers();
        for (int number = 0; number < headers.size(); number++) {
            Header header = headers.get(number);
            appendWithLength(encodeName(number % KEPT_NAMES, header.name()));
            appendWithLength(header.value());
        }
        index[at + 7] = dataLength - index[at + 6];
        putHalves(at + 8, record.offset().orElse(Long.MIN_VALUE));
        putHalves(at + 10, record.timestampMs().orElse(Long.MIN_VALUE));
        index[at + 12] = record.partition().orElse(-1);
        indexLength += WORDS_PER_RECORD;
    }

    private byte[] encodeName(int place, String name) {
        if (!name.equals(names[place])) {
            encodedNames[place] = Encoder.utf8(name);
            names[place] = name;
        }
        return encodedNames[place];
    }

    private void putHalves(int at, long number) {
        index[at] = (int) number;
        index[at + 1] = (int) (number >> 32);
    }

    private void appendWithLength(byte[] bytes) {
        int at = extend(Integer.BYTES);
        int length = append(bytes);
        INTS.set(data, at, length);
    }

    /** Returns their length. */
    private int append(byte[] bytes) {
        if (bytes == null) {
            return 0;
        }
        int at = extend(bytes.length);
        System.arraycopy(bytes, 0, data, at, bytes.length);
        return bytes.length;
    }

    /** Returns where the new room begins. */
    private int extend(int length) {
        if (length > data.length - dataLength) {
            if (length > MAX_BYTES - dataLength) {
                throw new InvalidException("it takes the batch over " + (MAX_BYTES >> 20) + " MiB; give fewer at once");
            }
            data = Arrays.copyOf(data, Math.min(MAX_BYTES, 2 * (dataLength + length)));
        }
        dataLength += length;
        return dataLength - length;
    }

    byte[] data() {
        return data;
    }

    int dataLength() {
        return dataLength;
    }

    int[] index() {
        return index;
    }

    int indexLength() {
        return indexLength;
    }
}

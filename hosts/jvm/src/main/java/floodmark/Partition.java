package floodmark;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.List;

/**
 * The values of the columns that a view is partitioned by. {@code 1}, {@code 1.0} and {@code "1"} are three values.
 *
 * @param values each null, or a {@link Boolean}, {@link Long}, {@link JsonNumber} or {@link String}. Java's other
 *     numbers become one of those two kinds, as {@code toString} spells them
 */
public record Partition(List<?> values) {
    /** Refuses a value of any other class. */
    public Partition {
        values = values.stream().map(Partition::normal).toList();
    }

    /** Returns the partition with these values. */
    public static Partition of(Object... values) {
        return new Partition(Arrays.asList(values));
    }

    private static Object normal(Object value) {
        if (value == null || value instanceof Boolean || value instanceof String || value instanceof Long) {
            return value;
        }
        if (value instanceof Integer || value instanceof Short || value instanceof Byte) {
            return ((Number) value).longValue();
        }
        if (value instanceof BigInteger || value instanceof BigDecimal) {
            BigDecimal number = new BigDecimal(value.toString());
            boolean isLong = number.scale() == 0 && number.unscaledValue().bitLength() < Long.SIZE;
            return isLong ? Long.valueOf(number.longValue()) : new JsonNumber(value.toString());
        }
        if (value instanceof Double || value instanceof Float || value instanceof JsonNumber) {
            return new JsonNumber(value.toString());
        }
        throw new InvalidException("a partition cannot hold a " + value.getClass().getName()
                + "; give null, a Boolean, a number or a String");
    }

    static Partition read(Decoder from) {
        return new Partition(from.list(Partition::readValue));
    }

    private static Object readValue(Decoder from) {
        return switch (from.count()) {
            case 0 -> null;
            case 1 -> from.bool();
            case 2 -> from.signed();
            case 3 -> new JsonNumber(from.text());
            default -> from.text();
        };
    }

    static void write(Encoder to, Partition partition) {
        to.list(partition.values, Partition::writeValue);
    }

    private static void writeValue(Encoder to, Object value) {
        if (value == null) {
            to.unsigned(0);
        } else if (value instanceof Boolean bool) {
            to.unsigned(1).bool(bool);
        } else if (value instanceof Long integer) {
            to.unsigned(2).signed(integer);
        } else {
            to.unsigned(value instanceof JsonNumber ? 3 : 4).text(value.toString());
        }
    }
}

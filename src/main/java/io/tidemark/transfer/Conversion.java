package io.tidemark.transfer;

import com.oracle.svm.core.AlwaysInline;
import io.tidemark.clickhouse.ChType;
import io.tidemark.clickhouse.Misfit;
import io.tidemark.clickhouse.Vector;
import io.tidemark.postgres.CopyRow;
import io.tidemark.postgres.PgType;
import io.tidemark.postgres.PgType.Form;
import java.math.BigDecimal;
import java.util.Objects;
import java.util.Optional;

/**
 * How the values of a PostgreSQL type get into a ClickHouse type.
 *
 * @param form of the values, or of an array's elements, once they are cast
 * @param cast what follows the expression in the query; may be empty
 * @param dimensions of the target's arrays; 0 for plain values
 */
public record Conversion(Form form, String cast, int dimensions) {
    /** PostgreSQL counts from the year 2000. */
    private static final long EPOCH_DAYS = 10_957;

    private static final long EPOCH_MICROS = EPOCH_DAYS * 86_400_000_000L;
    private static final int MOST_DECIMAL_DIGITS = 76;

    /** Empty if no value of the one type is a value of the other. */
    public static Optional<Conversion> between(PgType source, ChType target) {
        ChType to = target.bare();
        if (to.isArray()) {
            int dimensions = 0;
            for (; to.isArray(); to = to.inner().bare()) {
                dimensions++;
            }
            int depth = dimensions;
            ChType element = to;
            return Optional.ofNullable(source.element())
                    .flatMap(from -> between(from, element))
                    .map(each -> new Conversion(each.form(), each.cast().isEmpty() ? "" : each.cast() + "[]", depth));
        }
        Form form = source.form();
        Conversion asItIs = new Conversion(form, "", 0);
        Conversion asText = form == Form.TEXT || form == Form.BYTES ? asItIs : new Conversion(Form.TEXT, "::text", 0);
        return switch (to.name()) {
            case "String", "FixedString", "JSON", "IPv4", "IPv6" -> Optional.of(asText);
            case "Enum8", "Enum16" -> Optional.of(source.isInteger() ? asItIs : asText);
            case "UUID" -> Optional.of(asItIs).filter(_ -> form == Form.UUID || form == Form.TEXT);
            case "Date", "Date32", "DateTime", "DateTime64" ->
                Optional.of(asItIs).filter(_ -> form == Form.DATE || form == Form.TIMESTAMP);
            default ->
                switch (form) {
                    case BOOLEAN, INT2, INT4, INT8, OID, FLOAT4, FLOAT8, NUMERIC -> Optional.of(asItIs);
                    case MONEY -> Optional.of(new Conversion(Form.NUMERIC, "::numeric", 0));
                    case TEXT, BYTES, UUID, DATE, TIMESTAMP, ARRAY, OTHER -> Optional.empty();
                };
        };
    }

    /** The type that a new target gives a column. Any element of a PostgreSQL array may be NULL. */
    static String proposedType(PgType source, boolean nullable, int dimensions) {
        String type = switch (source.form()) {
            case BOOLEAN -> "Bool";
            case INT2 -> "Int16";
            case INT4 -> "Int32";
            case INT8 -> "Int64";
            case OID -> "UInt32";
            case FLOAT4 -> "Float32";
            case FLOAT8 -> "Float64";
            case NUMERIC ->
                hasDecimal(source) ? "Decimal(%d, %d)".formatted(source.precision(), source.scale()) : "String";
            case MONEY -> "Decimal(22, 3)";
            case TEXT, BYTES, OTHER -> "String";
            case UUID -> "UUID";
            case DATE -> "Date32";
            case TIMESTAMP -> "DateTime64(6, 'UTC')";
            case ARRAY -> {
                PgType element = Objects.requireNonNull(source.element());
                String inner = element.form() == Form.ARRAY ? "Nullable(String)" : proposedType(element, true, 0);
                yield "Array(".repeat(Math.max(1, dimensions)) + inner + ")".repeat(Math.max(1, dimensions));
            }
        };
        return nullable && source.form() != Form.ARRAY ? "Nullable(" + type + ")" : type;
    }

    private static boolean hasDecimal(PgType numeric) {
        return numeric.precision() > 0
                && numeric.precision() <= MOST_DECIMAL_DIGITS
                && numeric.scale() >= 0
                && numeric.scale() <= numeric.precision();
    }

    /** Moves the row's next field into the vector, or throws {@link Misfit}. */
    @AlwaysInline("per value")
    public void copy(CopyRow row, Vector out) {
        copy(row, out, dimensions > 0);
    }

    @AlwaysInline("per value")
    private void copy(CopyRow row, Vector out, boolean array) {
        int length = row.length();
        if (length == CopyRow.NULL) {
            out.putNull();
            return;
        }
        int end = row.position() + length;
        if (array) {
            copyArray(row, out);
        } else {
            copyValue(row, length, out);
        }
        if (row.position() != end) {
            throw CopyRow.malformed();
        }
    }

    @AlwaysInline("per value")
    private void copyValue(CopyRow row, int length, Vector out) {
        switch (form) {
            case BOOLEAN -> out.putBoolean(row.int8() != 0);
            case INT2 -> out.putLong(row.int16());
            case INT4 -> out.putLong(row.int32());
            case INT8 -> out.putLong(row.int64());
            case OID -> out.putLong(Integer.toUnsignedLong(row.int32()));
            case FLOAT4 -> out.putDouble(Float.intBitsToFloat(row.int32()));
            case FLOAT8 -> out.putDouble(Double.longBitsToDouble(row.int64()));
            case NUMERIC, MONEY -> {
                Number value = row.numeric();
                if (value instanceof BigDecimal finite) {
                    out.putDecimal(finite);
                } else {
                    out.putDouble(value.doubleValue());
                }
            }
            case UUID -> out.putUuid(row.int64(), row.int64());
            case DATE -> {
                int days = row.int32();
                if (days == Integer.MIN_VALUE || days == Integer.MAX_VALUE) {
                    out.putText(days < 0 ? "-infinity" : "infinity");
                } else {
                    out.putDate(days + EPOCH_DAYS);
                }
            }
            case TIMESTAMP -> {
                long micros = row.int64();
                if (micros == Long.MIN_VALUE || micros > Long.MAX_VALUE - EPOCH_MICROS) {
                    out.putText(micros < 0 ? "-infinity" : "infinity");
                } else {
                    out.putTimestamp(micros + EPOCH_MICROS);
                }
            }
            case TEXT, BYTES, ARRAY, OTHER -> out.putText(row.bytes(), row.skip(length), length);
        }
    }

    private void copyArray(CopyRow row, Vector out) {
        int found = row.int32();
        row.skip(2 * Integer.BYTES); // whether it has a NULL, and its elements' type
        if (found == 0) {
            out.endArray();
            return;
        }
        if (found != dimensions) {
            throw new Misfit("an array of %d dimensions does not fit one of %d".formatted(found, dimensions));
        }
        int[] sizes = new int[dimensions];
        for (int i = 0; i < dimensions; i++) {
            sizes[i] = row.int32();
            int lowerBound = row.int32();
            if (sizes[i] < 1) {
                throw CopyRow.malformed();
            }
            if (lowerBound != 1) {
                throw new Misfit("an array that begins at index " + lowerBound + " would begin at 1");
            }
        }
        copyDimension(row, out, sizes, 0);
    }

    private void copyDimension(CopyRow row, Vector out, int[] sizes, int dimension) {
        for (int i = 0; i < sizes[dimension]; i++) {
            if (dimension + 1 < sizes.length) {
                copyDimension(row, out.elements(), sizes, dimension + 1);
            } else {
                copy(row, out.elements(), false);
            }
        }
        out.endArray();
    }

    /** Tries the extremes of the source's type, and says what one of them would be rejected for. */
    Optional<String> risk(Vector out, boolean nullable) {
        try {
            if (nullable) {
                out.putNull();
            }
            if (dimensions > 0) {
                return Optional.of("an array of another shape, or with an element that does not fit");
            }
            switch (form) {
                case BOOLEAN -> out.putBoolean(true);
                case INT2 -> putExtremes(out, Short.MAX_VALUE);
                case INT4 -> putExtremes(out, Integer.MAX_VALUE);
                case INT8 -> putExtremes(out, Long.MAX_VALUE);
                case OID -> out.putLong(0xffffffffL);
                case FLOAT4 -> out.putDouble(Double.NaN);
                case FLOAT8 -> out.putDouble(Double.MAX_VALUE);
                case NUMERIC, MONEY -> {
                    out.putDouble(Double.NaN);
                    out.putDecimal(new BigDecimal("0.12345678901234567891"));
                }
                case UUID -> out.putUuid(0, 0);
                case DATE, TIMESTAMP -> out.putDate(-EPOCH_DAYS * 4);
                case TEXT, BYTES, ARRAY, OTHER -> out.putText("some other text");
            }
            return Optional.empty();
        } catch (Misfit misfit) {
            return Optional.ofNullable(misfit.getMessage());
        }
    }

    private static void putExtremes(Vector out, long max) {
        out.putLong(-1);
        out.putLong(max);
        out.putLong(-max);
    }
}

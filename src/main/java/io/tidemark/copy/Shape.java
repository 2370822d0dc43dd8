package io.tidemark.copy;

import io.tidemark.mongo.Fields;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.bson.BsonType;
import org.bson.types.Decimal128;
import org.jspecify.annotations.Nullable;

/** What a sample has shown of one field's values, and the narrowest type that holds them all. */
final class Shape {
    private enum Type {
        BOOL("Bool"),
        INTEGER("Int64"),
        FLOAT("Float64"),
        DECIMAL("Decimal(38, " + DECIMAL_PLACES + ")"),
        TIME("DateTime64(3, 'UTC')"),
        UUID("UUID"),
        ARRAY("Array"),
        TEXT("String");

        private final String sql;

        Type(String sql) {
            this.sql = sql;
        }
    }

    private static final int DECIMAL_PLACES = 18;
    private static final long EXACT_IN_A_FLOAT = 1L << 53;
    private static final long YEAR_1900 = Instant.parse("1900-01-01T00:00:00Z").toEpochMilli();
    private static final long YEAR_2300 = Instant.parse("2300-01-01T00:00:00Z").toEpochMilli();

    private final Set<Type> holding = EnumSet.allOf(Type.class);
    private @Nullable Shape elements;
    private int values;
    private boolean hasNull;

    /** Takes note of what lies at the path within the field. */
    void see(Fields field, List<String> path) {
        if (!path.isEmpty() && !Values.spreads(field, path)) {
            field.child(path.getFirst())
                    .ifPresentOrElse(child -> see(child, path.subList(1, path.size())), () -> hasNull = true);
        } else if (field.isNull()) {
            hasNull = true;
        } else {
            values++;
            holding.removeIf(type -> !holds(type, field));
            if (field.type() == BsonType.ARRAY) {
                Shape inner = elements == null ? new Shape() : elements;
                elements = inner;
                for (Fields element = field.children(); element.next(); ) {
                    inner.see(element, path);
                }
            }
        }
    }

    /** How many values were not null. */
    int values() {
        return values;
    }

    boolean hasNull() {
        return hasNull;
    }

    /** No sample proves that a field is always there, so only a key is not nullable. */
    String type(boolean nullable) {
        Type type = values == 0 ? Type.TEXT : holding.iterator().next();
        if (type == Type.ARRAY && elements != null) {
            return "Array(" + elements.type(elements.hasNull) + ")";
        }
        return nullable ? "Nullable(" + type.sql + ")" : type.sql;
    }

    private static boolean holds(Type type, Fields field) {
        BsonType is = field.type();
        boolean integer = is == BsonType.INT32 || is == BsonType.INT64;
        return switch (type) {
            case BOOL -> is == BsonType.BOOLEAN;
            case INTEGER -> integer;
            case FLOAT ->
                is == BsonType.DOUBLE
                        || is == BsonType.INT32
                        || (integer && field.int64() >= -EXACT_IN_A_FLOAT && field.int64() <= EXACT_IN_A_FLOAT);
            case DECIMAL -> integer || (is == BsonType.DECIMAL128 && fits(field.decimal()));
            case TIME -> is == BsonType.DATE_TIME && field.int64() >= YEAR_1900 && field.int64() < YEAR_2300;
            case UUID -> field.isUuid();
            case ARRAY -> is == BsonType.ARRAY;
            case TEXT -> true;
        };
    }

    private static boolean fits(Decimal128 value) {
        if (!value.isFinite()) {
            return false;
        }
        BigDecimal plain = new BigDecimal(value.toString()).stripTrailingZeros();
        return plain.scale() <= DECIMAL_PLACES && plain.precision() - plain.scale() <= 38 - DECIMAL_PLACES;
    }
}

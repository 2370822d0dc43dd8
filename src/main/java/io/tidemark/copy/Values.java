package io.tidemark.copy;

import io.tidemark.clickhouse.ChType;
import io.tidemark.clickhouse.Vector;
import io.tidemark.mongo.ExtendedJson;
import io.tidemark.mongo.Fields;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.bson.BsonType;
import org.bson.types.Decimal128;

/** Puts BSON values into columns. The column's type rules: it takes a value unchanged, or throws {@code Misfit}. */
final class Values {
    private static final byte[] HEX_DIGITS = "0123456789abcdef".getBytes(StandardCharsets.US_ASCII);
    private static final int HEX_LENGTH = 24;
    private static final long MOST_MILLIS = Long.MAX_VALUE / 1000;

    private final ExtendedJson json = new ExtendedJson();
    /** With a word to spare, which lets a column take it word by word. */
    private final byte[] hex = new byte[HEX_LENGTH + Long.BYTES];

    /** How many arrays deep the type is. */
    static int dimensions(ChType type) {
        return type.isArray() ? 1 + dimensions(type.inner()) : 0;
    }

    void put(Fields field, Vector column, int dimensions) {
        switch (field.type()) {
            case NULL, UNDEFINED -> column.putNull();
            case STRING, SYMBOL -> column.putText(field.bytes(), field.contentStart(), field.contentLength());
            case INT32 -> column.putLong(field.int32());
            case INT64 -> column.putLong(field.int64());
            case DOUBLE -> column.putDouble(field.float64());
            case DECIMAL128 -> putDecimal(field.decimal(), column);
            case BOOLEAN -> column.putBoolean(field.bool());
            case DATE_TIME -> putDate(field.int64(), column);
            case OBJECT_ID -> putHex(field, column);
            case BINARY -> putBinary(field, column);
            case ARRAY -> putArray(field, column, dimensions);
            case DOCUMENT,
                    TIMESTAMP,
                    REGULAR_EXPRESSION,
                    JAVASCRIPT,
                    JAVASCRIPT_WITH_SCOPE,
                    DB_POINTER,
                    MIN_KEY,
                    MAX_KEY,
                    END_OF_DOCUMENT -> putJson(field, column);
        }
    }

    /** Puts what lies at the path within the field. A name, unlike a number, is looked for in every element of an array. */
    void putWithin(Fields field, List<String> path, Vector column, int dimensions) {
        if (path.isEmpty()) {
            put(field, column, dimensions);
        } else if (spreads(field, path)) {
            Vector elements = column.elements();
            for (Fields element = field.children(); element.next(); ) {
                putWithin(element, path, elements, dimensions - 1);
            }
            column.endArray();
        } else {
            field.child(path.getFirst())
                    .ifPresentOrElse(
                            child -> putWithin(child, path.subList(1, path.size()), column, dimensions),
                            column::putNull);
        }
    }

    static boolean spreads(Fields field, List<String> path) {
        return field.type() == BsonType.ARRAY && !path.getFirst().chars().allMatch(Character::isDigit);
    }

    private void putArray(Fields field, Vector column, int dimensions) {
        if (dimensions == 0) {
            putJson(field, column);
            return;
        }
        for (Fields element = field.children(); element.next(); ) {
            put(element, column.elements(), dimensions - 1);
        }
        column.endArray();
    }

    private void putJson(Fields field, Vector column) {
        byte[] text = json.value(field);
        column.putText(text, 0, text.length);
    }

    private void putHex(Fields field, Vector column) {
        byte[] bytes = field.bytes();
        for (int i = 0, at = field.valueStart(); i < HEX_LENGTH; i += 2, at++) {
            hex[i] = HEX_DIGITS[(bytes[at] >> 4) & 15];
            hex[i + 1] = HEX_DIGITS[bytes[at] & 15];
        }
        column.putText(hex, 0, HEX_LENGTH);
    }

    private static void putBinary(Fields field, Vector column) {
        if (field.isUuid()) {
            UUID uuid = field.uuid();
            column.putUuid(uuid.getMostSignificantBits(), uuid.getLeastSignificantBits());
        } else {
            column.putText(field.bytes(), field.contentStart(), field.contentLength());
        }
    }

    private static void putDate(long millis, Vector column) {
        if (millis > -MOST_MILLIS && millis < MOST_MILLIS) {
            column.putTimestamp(millis * 1000);
        } else {
            column.putText(Instant.ofEpochMilli(millis).toString());
        }
    }

    private static void putDecimal(Decimal128 value, Vector column) {
        try {
            column.putDecimal(value.bigDecimalValue());
        } catch (ArithmeticException notABigDecimal) {
            column.putDouble(value.doubleValue()); // NaN, an infinity or minus zero
        }
    }
}

package io.tidemark.mongo;

import com.oracle.svm.core.AlwaysInline;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.UUID;
import org.bson.BSONException;
import org.bson.BsonNull;
import org.bson.BsonSerializationException;
import org.bson.BsonType;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;
import org.bson.types.Decimal128;

/**
 * Walks the fields of a raw BSON document or array in place, allocating nothing. It stands on one field at a time.
 * Bytes that are not BSON cause a {@link BsonSerializationException}, and nothing outside the document is read.
 */
public final class Fields {
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final int EMPTY_DOCUMENT = 5;
    private static final int OLD_BINARY = 2;
    private static final int STANDARD_UUID = 4;

    private byte[] bytes = {};
    private int last;
    private int start;
    private int value;
    private int end;
    private BsonType type = BsonType.END_OF_DOCUMENT;

    /** Stands before the first field of the document that starts at the offset. */
    public Fields open(byte[] source, int offset) {
        bytes = source;
        last = source.length;
        last = offset + length(offset, EMPTY_DOCUMENT, 0) - 1;
        check(bytes[last] == 0);
        end = offset + Integer.BYTES;
        return this;
    }

    /** A walk over the document or array that this one stands on. */
    public Fields children() {
        return new Fields().open(bytes, value);
    }

    /** The field of this name within the document or array that this one stands on. Empty within any other value. */
    public Optional<Fields> child(String name) {
        return Optional.of(this)
                .filter(_ -> type == BsonType.DOCUMENT || type == BsonType.ARRAY)
                .map(Fields::children)
                .filter(child -> child.seek(name));
    }

    @AlwaysInline("per value")
    public boolean next() {
        if (end == last) {
            return false;
        }
        start = end;
        value = afterText(start + 1);
        BsonType found = BsonType.findByValue(bytes[start] & 0xFF);
        check(found != null);
        type = found;
        end = value + size();
        check(end <= last);
        return true;
    }

    /** Moves on to the field of this name, if there is one. */
    public boolean seek(String name) {
        byte[] wanted = name.getBytes(StandardCharsets.UTF_8);
        while (next()) {
            if (isNamed(wanted)) {
                return true;
            }
        }
        return false;
    }

    @AlwaysInline("per value")
    private int size() {
        return switch (type) {
            case NULL, UNDEFINED, MIN_KEY, MAX_KEY -> 0;
            case BOOLEAN -> 1;
            case INT32 -> 4;
            case DOUBLE, INT64, DATE_TIME, TIMESTAMP -> 8;
            case OBJECT_ID -> 12;
            case DECIMAL128 -> 16;
            case STRING, SYMBOL, JAVASCRIPT -> length(value, 1, 4);
            case DOCUMENT, ARRAY, JAVASCRIPT_WITH_SCOPE -> length(value, EMPTY_DOCUMENT, 0);
            case BINARY -> length(value, 0, 5);
            case DB_POINTER -> length(value, 1, 16);
            case REGULAR_EXPRESSION -> afterText(afterText(value)) - value;
            case END_OF_DOCUMENT -> throw malformed();
        };
    }

    /** The size of a value that starts with a length, and has so many bytes beyond that length. */
    @AlwaysInline("per value")
    private int length(int offset, int least, int beyond) {
        check(offset <= last - Integer.BYTES);
        int length = (int) INT.get(bytes, offset);
        check(length >= least && length <= last - offset - beyond);
        return length + beyond;
    }

    @AlwaysInline("per value")
    private int afterText(int offset) {
        byte[] source = bytes;
        int at = offset;
        while (at < last && source[at] != 0) {
            at++;
        }
        check(at < last);
        return at + 1;
    }

    @AlwaysInline("per value")
    private static void check(boolean wellFormed) {
        if (!wellFormed) {
            throw malformed();
        }
    }

    private static BsonSerializationException malformed() {
        return new BsonSerializationException("the document is not valid BSON");
    }

    public BsonType type() {
        return type;
    }

    public boolean isNull() {
        return type == BsonType.NULL || type == BsonType.UNDEFINED;
    }

    public byte[] bytes() {
        return bytes;
    }

    /** Where the field starts, with its type. Its name follows. */
    public int start() {
        return start;
    }

    public int valueStart() {
        return value;
    }

    public int end() {
        return end;
    }

    @AlwaysInline("per value")
    public int nameLength() {
        return value - start - 2;
    }

    @AlwaysInline("per value")
    public boolean isNamed(byte[] name) {
        if (name.length != nameLength()) {
            return false;
        }
        for (int i = 0; i < name.length; i++) {
            if (name[i] != bytes[start + 1 + i]) {
                return false;
            }
        }
        return true;
    }

    public String name() {
        return new String(bytes, start + 1, nameLength(), StandardCharsets.UTF_8);
    }

    @AlwaysInline("per value")
    public int int32() {
        return (int) INT.get(bytes, value);
    }

    /** Also a date's milliseconds, and a timestamp's bits. */
    @AlwaysInline("per value")
    public long int64() {
        return (long) LONG.get(bytes, value);
    }

    @AlwaysInline("per value")
    public double float64() {
        return Double.longBitsToDouble(int64());
    }

    public boolean bool() {
        return bytes[value] != 0;
    }

    public Decimal128 decimal() {
        return Decimal128.fromIEEE754BIDEncoding((long) LONG.get(bytes, value + 8), int64());
    }

    /** Where the bytes of a string or a binary value start. */
    @AlwaysInline("per value")
    public int contentStart() {
        if (type != BsonType.BINARY) {
            return value + 4;
        }
        return Math.min(end, value + (subtype() == OLD_BINARY ? 9 : 5));
    }

    @AlwaysInline("per value")
    public int contentLength() {
        return end - contentStart() - (type == BsonType.BINARY ? 0 : 1);
    }

    public int subtype() {
        return bytes[value + 4] & 0xFF;
    }

    /** Only the standard subtype: the byte order of the legacy one depends on the driver that wrote it. */
    public boolean isUuid() {
        return type == BsonType.BINARY && subtype() == STANDARD_UUID && contentLength() == 16;
    }

    public UUID uuid() {
        ByteBuffer content = ByteBuffer.wrap(bytes, contentStart(), 16);
        return new UUID(content.getLong(), content.getLong());
    }

    /** The value as the driver's object: slow, for rare types and messages. */
    public BsonValue decoded() {
        int size = end - value + EMPTY_DOCUMENT + 2;
        ByteBuffer alone = ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
        alone.putInt(size).put(bytes[start]).put((byte) 0).put(bytes, value, end - value);
        try {
            return new RawBsonDocument(alone.array())
                    .decode(new BsonDocumentCodec())
                    .get("", BsonNull.VALUE);
        } catch (BSONException | IllegalArgumentException | IndexOutOfBoundsException e) {
            throw malformed();
        }
    }
}

package io.tidemark.mongo;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonBoolean;
import org.bson.BsonDateTime;
import org.bson.BsonDbPointer;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonJavaScript;
import org.bson.BsonJavaScriptWithScope;
import org.bson.BsonMaxKey;
import org.bson.BsonMinKey;
import org.bson.BsonNull;
import org.bson.BsonObjectId;
import org.bson.BsonRegularExpression;
import org.bson.BsonString;
import org.bson.BsonSymbol;
import org.bson.BsonTimestamp;
import org.bson.BsonType;
import org.bson.BsonUndefined;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;
import org.bson.types.Decimal128;
import org.bson.types.ObjectId;

/** Documents of every BSON type, from a seed. */
public record RandomBson(Random random) {
    private static final List<BsonType> TYPES = List.of(BsonType.values());
    private static final List<String> LETTERS = List.of("a", "b", ".", "\"", "\\", "\n", "é", "😀", " ");

    public static byte[] bytes(BsonDocument document) {
        ByteBuffer buffer = new RawBsonDocument(document, new BsonDocumentCodec())
                .getByteBuffer()
                .asNIO();
        byte[] bytes = new byte[buffer.remaining()];
        buffer.get(bytes);
        return bytes;
    }

    public BsonDocument document(int depth) {
        BsonDocument document = new BsonDocument();
        for (int left = random.nextInt(8); left > 0; left--) {
            document.put(text(), value(depth));
        }
        return document;
    }

    public BsonValue value(int depth) {
        return switch (TYPES.get(random.nextInt(TYPES.size()))) {
            case DOUBLE ->
                new BsonDouble(random.nextInt(9) == 0 ? Double.NaN : Double.longBitsToDouble(random.nextLong()));
            case STRING, END_OF_DOCUMENT -> new BsonString(text() + (random.nextBoolean() ? "\0" : ""));
            case DOCUMENT -> depth == 0 ? new BsonDocument() : document(depth - 1);
            case ARRAY ->
                new BsonArray(
                        depth == 0 ? List.of() : List.copyOf(document(depth - 1).values()));
            case BINARY ->
                new BsonBinary((byte) random.nextInt(6), noise(random.nextBoolean() ? 16 : random.nextInt(40)));
            case UNDEFINED -> new BsonUndefined();
            case OBJECT_ID -> new BsonObjectId(new ObjectId(noise(12)));
            case BOOLEAN -> BsonBoolean.valueOf(random.nextBoolean());
            case DATE_TIME -> new BsonDateTime(number());
            case NULL -> BsonNull.VALUE;
            case REGULAR_EXPRESSION -> new BsonRegularExpression(text(), "im");
            case DB_POINTER -> new BsonDbPointer(text(), new ObjectId(noise(12)));
            case JAVASCRIPT -> new BsonJavaScript(text());
            case SYMBOL -> new BsonSymbol(text());
            case JAVASCRIPT_WITH_SCOPE -> new BsonJavaScriptWithScope(text(), new BsonDocument("x", new BsonInt32(1)));
            case INT32 -> new BsonInt32((int) number());
            case TIMESTAMP -> new BsonTimestamp(random.nextLong());
            case INT64 -> new BsonInt64(number());
            case DECIMAL128 -> new BsonDecimal128(Decimal128.parse(number() + "E" + random.nextInt(-30, 30)));
            case MIN_KEY -> new BsonMinKey();
            case MAX_KEY -> new BsonMaxKey();
        };
    }

    private long number() {
        return random.nextLong() >> random.nextInt(64);
    }

    private String text() {
        StringBuilder text = new StringBuilder();
        for (int left = random.nextInt(5); left > 0; left--) {
            text.append(LETTERS.get(random.nextInt(LETTERS.size())));
        }
        return text.toString();
    }

    private byte[] noise(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }
}

package io.tidemark.copy;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Utf8;
import io.tidemark.clickhouse.ChType;
import io.tidemark.clickhouse.Vector;
import io.tidemark.mongo.ExtendedJson;
import io.tidemark.mongo.Fields;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.bson.BsonBinary;
import org.bson.BsonDateTime;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonObjectId;
import org.bson.BsonString;
import org.bson.BsonType;
import org.bson.BsonValue;
import org.bson.types.Decimal128;
import org.bson.types.ObjectId;

/** An {@code _id} as the target and the rejects know it, which is as text, and the way back. */
final class Ids {
    private static final Pattern NUMBER = Pattern.compile("-?(\\d+(\\.\\d+)?(E-?\\d+)?|Infinity)|NaN");
    private static final Pattern UUID_TEXT = Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");
    private static final Pattern TIME = Pattern.compile("[-+]?\\d+-\\d\\d-\\d\\dT[\\d:.]+Z");
    private static final Pattern JSON = Pattern.compile("(?s)true|false|null|\\{.*}");
    private static final int LEGACY_UUID = 3;
    private static final int SUBTYPES = 256;

    private Ids() {}

    /** As a String column holds it, but for bytes, which no text holds. */
    static String text(byte[] document) {
        Fields id = new Fields().open(document, 0);
        if (!id.seek("_id") || id.isNull()) {
            return "null";
        }
        if (id.type() == BsonType.BINARY && !id.isUuid()) {
            return ExtendedJson.of(id.decoded());
        }
        Vector text = Vector.of(ChType.parse("String")).orElseThrow();
        new Values().put(id, text, 0);
        return String.valueOf(text.text(0));
    }

    /** Every value that has this text: 1 may have been the number or the string. */
    static List<BsonValue> candidates(byte[] bytes) {
        List<BsonValue> ids = new ArrayList<>();
        boolean readable = bytes.length != 16 && Utf8.isWellFormed(bytes);
        (readable ? IntStream.of(0) : IntStream.range(0, SUBTYPES).filter(Ids::isInUse))
                .forEach(subtype -> ids.add(new BsonBinary((byte) subtype, bytes)));
        String text = new String(bytes, UTF_8);
        ids.add(new BsonString(text));
        if (ObjectId.isValid(text)) {
            ids.add(new BsonObjectId(new ObjectId(text)));
        }
        if (NUMBER.matcher(text).matches()) {
            // MongoDB compares numbers by value, so these find integers too.
            ids.add(new BsonDouble(Double.parseDouble(text)));
            addIfValid(ids, () -> new BsonDecimal128(Decimal128.parse(text)));
        } else if (UUID_TEXT.matcher(text).matches()) {
            ids.add(new BsonBinary(UUID.fromString(text)));
            ids.add(new BsonString(text.toUpperCase(Locale.ROOT))); // a UUID column does not keep the case
        } else if (TIME.matcher(text).matches()) {
            addIfValid(ids, () -> new BsonDateTime(Instant.parse(text).toEpochMilli()));
        } else if (JSON.matcher(text).matches()) {
            addIfValid(ids, () -> BsonDocument.parse("{\"id\": " + text + "}").get("id"));
        }
        ids.removeIf(Ids::readsAsOperator);
        return ids;
    }

    /** Plain bytes, a function, the old form, a legacy UUID, MD5, and the first of the user's own. */
    private static boolean isInUse(int subtype) {
        return subtype <= LEGACY_UUID || subtype == 5 || subtype == 0x80;
    }

    /** No _id is one of these, and a query would run them rather than look for them. */
    private static boolean readsAsOperator(BsonValue value) {
        return value.isRegularExpression()
                || value.getBsonType() == BsonType.UNDEFINED
                || (value instanceof BsonDocument fields
                        && !fields.isEmpty()
                        && fields.getFirstKey().startsWith("$"));
    }

    private static void addIfValid(List<BsonValue> ids, Supplier<BsonValue> parser) {
        try {
            ids.add(parser.get());
        } catch (RuntimeException | StackOverflowError onlyLooksLikeOne) {
            // Then it was a string.
        }
    }
}

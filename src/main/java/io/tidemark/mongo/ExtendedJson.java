package io.tidemark.mongo;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.google.common.base.Utf8;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.HexFormat;
import java.util.function.Predicate;
import org.bson.BsonDocument;
import org.bson.BsonSerializationException;
import org.bson.BsonType;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Raw BSON as MongoDB's relaxed Extended JSON, in UTF-8. The driver's writer decodes every value first, so it is left
 * only the rare types. One thread may use an instance.
 */
public final class ExtendedJson {
    private static final long YEAR_10000 = 253_402_300_800_000L;

    private final JsonFactory factory = new JsonFactoryBuilder()
            .rootValueSeparator((String) null)
            .enable(JsonWriteFeature.COMBINE_UNICODE_SURROGATES_IN_UTF8)
            .build();
    private final ByteArrayOutputStream text = new ByteArrayOutputStream();
    private @Nullable JsonGenerator idle;

    private interface Writing {
        void to(JsonGenerator json) throws IOException;
    }

    /** The value that the walk stands on. */
    public byte[] value(Fields field) {
        return written(json -> write(field, json));
    }

    /** An object of those fields of the walk that pass. */
    public byte[] object(Fields fields, Predicate<Fields> wanted) {
        return written(json -> writeObject(fields, wanted, json));
    }

    /** A decoded value, for messages. */
    public static String of(BsonValue value) {
        String wrapped = new BsonDocument("v", value).toJson();
        return wrapped.substring("{\"v\": ".length(), wrapped.length() - 1);
    }

    private byte[] written(Writing writing) {
        try {
            JsonGenerator json = idle == null ? factory.createGenerator(text) : idle;
            idle = null; // a generator that failed is left in the middle of a value
            text.reset();
            writing.to(json);
            json.flush();
            idle = json;
            return text.toByteArray();
        } catch (IOException tooDeep) {
            throw new BsonSerializationException("the document is nested too deeply");
        }
    }

    private static void writeObject(Fields fields, Predicate<Fields> wanted, JsonGenerator json) throws IOException {
        json.writeStartObject();
        while (fields.next()) {
            if (wanted.test(fields)) {
                if (!Utf8.isWellFormed(fields.bytes(), fields.start() + 1, fields.nameLength())) {
                    throw new BsonSerializationException("the name of a field is not UTF-8");
                }
                json.writeFieldName(fields.name());
                write(fields, json);
            }
        }
        json.writeEndObject();
    }

    private static void write(Fields field, JsonGenerator json) throws IOException {
        BsonType type = field.type();
        switch (type) {
            case STRING -> json.writeUTF8String(field.bytes(), field.contentStart(), field.contentLength());
            case INT32 -> json.writeNumber(field.int32());
            case INT64 -> json.writeNumber(field.int64());
            case BOOLEAN -> json.writeBoolean(field.bool());
            case NULL -> json.writeNull();
            case DOCUMENT -> writeObject(field.children(), _ -> true, json);
            case ARRAY -> {
                json.writeStartArray();
                for (Fields element = field.children(); element.next(); ) {
                    write(element, json);
                }
                json.writeEndArray();
            }
            case DOUBLE -> {
                if (Double.isFinite(field.float64())) {
                    json.writeNumber(field.float64());
                } else {
                    writeTagged("$numberDouble", Double.toString(field.float64()), json);
                }
            }
            case DATE_TIME -> {
                if (field.int64() >= 0 && field.int64() < YEAR_10000) {
                    writeTagged("$date", Instant.ofEpochMilli(field.int64()).toString(), json);
                } else {
                    json.writeRawValue(of(field.decoded()));
                }
            }
            case OBJECT_ID ->
                writeTagged("$oid", HexFormat.of().formatHex(field.bytes(), field.valueStart(), field.end()), json);
            case DECIMAL128 -> writeTagged("$numberDecimal", field.decimal().toString(), json);
            case BINARY,
                    TIMESTAMP,
                    REGULAR_EXPRESSION,
                    SYMBOL,
                    JAVASCRIPT,
                    JAVASCRIPT_WITH_SCOPE,
                    DB_POINTER,
                    UNDEFINED,
                    MIN_KEY,
                    MAX_KEY,
                    END_OF_DOCUMENT -> json.writeRawValue(of(field.decoded()));
        }
    }

    private static void writeTagged(String tag, String value, JsonGenerator json) throws IOException {
        json.writeStartObject();
        json.writeStringField(tag, value);
        json.writeEndObject();
    }
}

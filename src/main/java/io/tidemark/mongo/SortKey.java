package io.tidemark.mongo;

import io.tidemark.base.Refusal;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonMaxKey;
import org.bson.BsonType;
import org.bson.io.BasicOutputBuffer;
import org.jspecify.annotations.Nullable;

/** The fields of an ascending index. {@code _id} is among them, so that a key names one document. */
public record SortKey(List<String> fields) {
    public static final SortKey ID = new SortKey(List.of("_id"));

    /** The given fields up to {@code _id}, which is added if they lack it. */
    public static SortKey of(List<String> orderBy) {
        for (String field : orderBy) {
            if (!field.matches("[^.$\\x00][^.\\x00]*+(\\.[^.$\\x00][^.\\x00]*+)*+")) {
                throw new Refusal("order_by: '" + field + "' is not a field that MongoDB can index");
            }
        }
        List<String> fields = new ArrayList<>(new LinkedHashSet<>(orderBy));
        fields.add("_id");
        return new SortKey(List.copyOf(fields.subList(0, fields.indexOf("_id") + 1)));
    }

    public BsonDocument pattern() {
        BsonDocument pattern = new BsonDocument();
        fields.forEach(field -> pattern.put(field, new BsonInt32(1)));
        return pattern;
    }

    /** The last key that there can be. */
    BsonDocument greatest() {
        BsonDocument key = new BsonDocument();
        fields.forEach(field -> key.put(field, new BsonMaxKey()));
        return key;
    }

    /** Whether an index's key pattern is this one. Shells write the 1 as a double. */
    boolean is(BsonDocument pattern) {
        return List.copyOf(pattern.keySet()).equals(fields)
                && pattern.values().stream()
                        .allMatch(order -> order.isNumber() && order.asNumber().doubleValue() > 0);
    }

    /**
     * The document's key in the index, in which absent is null. Empty if an array gives it several keys. Copied byte
     * for byte: decoding would alter a string that is not UTF-8, and move the place that it marks.
     */
    public Optional<Position> positionOf(byte[] document) {
        BasicOutputBuffer key = new BasicOutputBuffer(64);
        key.writeInt32(0);
        for (String field : fields) {
            Fields value = find(document, field);
            if (value != null && value.type() == BsonType.ARRAY) {
                return Optional.empty();
            }
            key.writeByte((value == null ? BsonType.NULL : value.type()).getValue());
            key.writeCString(field);
            if (value != null) {
                key.writeBytes(document, value.valueStart(), value.end() - value.valueStart());
            }
        }
        key.writeByte(0);
        key.writeInt32(0, key.getSize());
        return Optional.of(Position.of(key.toByteArray()));
    }

    /** Whether the document stands at one place in the index. */
    public boolean placesOnce(byte[] document) {
        for (int i = 0; i < fields.size() - 1; i++) {
            Fields value = find(document, fields.get(i));
            if (value != null && value.type() == BsonType.ARRAY) {
                return false;
            }
        }
        return true;
    }

    /** The value at the path, or the first array on the way to it. */
    private static @Nullable Fields find(byte[] document, String path) {
        Fields found = null;
        for (String part : path.split("\\.", -1)) {
            if (found != null && found.type() != BsonType.DOCUMENT) {
                return found.type() == BsonType.ARRAY ? found : null;
            }
            found = found == null ? new Fields().open(document, 0) : found.children();
            if (!found.seek(part)) {
                return null;
            }
        }
        return found;
    }

    @Override
    public String toString() {
        return fields.stream().map(field -> field + ":1").collect(Collectors.joining(",", "{", "}"));
    }
}

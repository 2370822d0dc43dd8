package io.tidemark.mongo;

import java.util.Base64;
import org.bson.RawBsonDocument;

/** A place in an index: the BSON of a key, in Base64. Only MongoDB can say which of two comes first. */
public record Position(String bson) {
    static Position of(byte[] key) {
        return new Position(Base64.getEncoder().encodeToString(key));
    }

    RawBsonDocument document() {
        return new RawBsonDocument(Base64.getDecoder().decode(bson));
    }
}

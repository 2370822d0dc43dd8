package io.tidemark.mongo;

import com.mongodb.MongoException;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.MongoIterable;
import org.bson.BsonBinaryReader;
import org.bson.BsonReader;
import org.bson.BsonWriter;
import org.bson.codecs.Codec;
import org.bson.codecs.DecoderContext;
import org.bson.codecs.EncoderContext;
import org.bson.io.BsonInput;
import org.bson.io.BsonInputMark;
import org.jspecify.annotations.Nullable;

/** The result of a query, each document as the bytes that the server sent. */
public final class RawDocuments implements AutoCloseable {
    /** A reply of small documents then stays in the processor's cache. The server cuts every reply at 16 MB. */
    private static final int BATCH = 8_192;

    private final MongoCursor<byte[]> cursor;

    RawDocuments(MongoIterable<byte[]> query) {
        cursor = query.batchSize(BATCH).cursor();
    }

    /** Null at the end. */
    public byte @Nullable [] next() {
        try {
            return cursor.hasNext() ? cursor.next() : null;
        } catch (MongoException e) {
            throw MongoFaults.of(e);
        }
    }

    @Override
    public void close() {
        cursor.close();
    }

    /** One copy per document; the driver's own raw codec sets up a writer for each. */
    static final class Bytes implements Codec<byte[]> {
        @Override
        public byte[] decode(BsonReader reader, DecoderContext context) {
            BsonInput input = ((BsonBinaryReader) reader).getBsonInput();
            BsonInputMark start = input.getMark(0);
            byte[] document = new byte[input.readInt32()];
            start.reset();
            input.readBytes(document);
            start.reset();
            reader.skipValue();
            return document;
        }

        @Override
        public void encode(BsonWriter writer, byte[] document, EncoderContext context) {
            throw new UnsupportedOperationException("documents are only read");
        }

        @Override
        public Class<byte[]> getEncoderClass() {
            return byte[].class;
        }
    }
}

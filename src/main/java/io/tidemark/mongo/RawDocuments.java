package io.tidemark.mongo;

import com.mongodb.MongoException;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.MongoIterable;
import io.tidemark.base.Ahead;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import org.bson.BsonBinaryReader;
import org.bson.BsonReader;
import org.bson.BsonWriter;
import org.bson.codecs.Codec;
import org.bson.codecs.DecoderContext;
import org.bson.codecs.EncoderContext;
import org.bson.io.BsonInput;
import org.bson.io.BsonInputMark;
import org.jspecify.annotations.Nullable;

/** The results of queries, one after another, each document as the bytes that the server sent. */
public final class RawDocuments implements AutoCloseable {
    private final Iterator<MongoIterable<byte[]>> queries;
    private final Ahead<List<byte[]>> batches;
    private MongoCursor<byte[]> cursor;
    private Iterator<byte[]> batch = Collections.emptyIterator();

    /** With {@code readAhead}, the server makes each batch while the one before is used. */
    RawDocuments(List<MongoIterable<byte[]>> all, int batchSize, boolean readAhead) {
        queries = all.stream().map(query -> query.batchSize(batchSize)).iterator();
        cursor = queries.next().cursor();
        batches = new Ahead<>(this::fetch, fetched -> readAhead && !fetched.isEmpty());
    }

    /** Null at the end. */
    public byte @Nullable [] next() {
        if (!batch.hasNext()) {
            batch = batches.next().iterator();
        }
        return batch.hasNext() ? batch.next() : null;
    }

    /** Hands over the remaining documents, and closes. */
    public void drain(Consumer<byte[]> consumer) {
        try (this) {
            for (byte[] document = next(); document != null; document = next()) {
                consumer.accept(document);
            }
        }
    }

    private List<byte[]> fetch() {
        try {
            while (!cursor.hasNext() && queries.hasNext()) {
                cursor.close();
                cursor = queries.next().cursor();
            }
            int count = cursor.hasNext() ? cursor.available() : 0;
            List<byte[]> documents = new ArrayList<>(count);
            while (documents.size() < count) {
                documents.add(cursor.next());
            }
            return documents;
        } catch (MongoException e) {
            throw MongoFaults.of(e);
        }
    }

    @Override
    public void close() {
        batches.close();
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

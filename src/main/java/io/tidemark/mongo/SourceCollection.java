package io.tidemark.mongo;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoIterable;
import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Projections;
import com.mongodb.client.model.Sorts;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.codecs.configuration.CodecRegistries;

/** A collection to read. */
public record SourceCollection(Mongo mongo, String database, String name) {
    /** Boundaries are picked from a larger sample, which evens out the ranges. */
    private static final int SAMPLES_PER_RANGE = 16;

    private static final long BYTES_PER_SAMPLE = 16 << 10;
    private static final int SMALL_BATCH = 1_000;
    private static final long LEAST_BATCH_BYTES = 1 << 20;
    private static final long MOST_BATCH_BYTES = 4 << 20;
    private static final long BATCH_BYTES_PER_MILLISECOND = 256 << 10;
    private static final BsonDocument STATISTICS = BsonDocument.parse("{$collStats: {storageStats: {}}}");
    private static final BsonDocument TOTALS = BsonDocument.parse(
            "{$group: {_id: null, count: {$sum: '$storageStats.count'}, size: {$sum: '$storageStats.size'}}}");

    /** As the server's statistics have it, uncompressed. */
    public record Size(long documents, long bytes) {
        /** At least two. */
        int documentsIn(long space) {
            return Math.clamp(space / Math.max(64, bytes / Math.max(1, documents)), 2, Integer.MAX_VALUE);
        }
    }

    public Size size() {
        return call(documents -> Optional.ofNullable(
                        documents.aggregate(List.of(STATISTICS, TOTALS)).first()))
                .map(sums -> new Size(
                        sums.getNumber("count").longValue(),
                        sums.getNumber("size").longValue()))
                .orElse(new Size(0, 0));
    }

    /** A small reply stays in the processor's cache, and a larger one makes up for the round trip to a distant server. */
    public int documentsPerBatch(Size size) {
        long bytes = mongo.roundTrip().toMillis() * BATCH_BYTES_PER_MILLISECOND;
        return size.documentsIn(Math.clamp(bytes, LEAST_BATCH_BYTES, MOST_BATCH_BYTES));
    }

    /** So many documents at random; fewer if they are large, and all if there are no more. */
    public RawDocuments sample(int most) {
        Size size = size();
        int count = Math.min(most, size.documentsIn(most * BYTES_PER_SAMPLE));
        // To draw most of a collection the server would sort it.
        return few(documents -> count >= size.documents()
                ? documents.find().limit(count)
                : documents.aggregate(List.of(Aggregates.sample(count))));
    }

    /** The first or the last document by an index that is ready. Between them they show whether its types are mixed. */
    public RawDocuments end(SortKey key, boolean last) {
        return few(documents -> documents
                .find()
                .sort(last ? Sorts.descending(key.fields()) : Sorts.ascending(key.fields()))
                .limit(1));
    }

    /** As {@link #scan(int)}, in batches of the usual size. */
    public RawDocuments scan() {
        return scan(documentsPerBatch(size()));
    }

    /** All documents in the order of their storage, which costs the server a third of what an index's order does. */
    public RawDocuments scan(int batchSize) {
        return raw(documents -> new RawDocuments(List.of(documents.find()), batchSize, true));
    }

    /**
     * The documents of a range, in order. The bounds are the index's, which span all types: {@code $gt} would match
     * only values of its own.
     */
    public RawDocuments read(SortKey key, KeyRange range, String index, int batchSize) {
        BsonDocument from = range.from() == null ? null : range.from().document();
        BsonDocument until =
                range.until() == null ? key.greatest() : range.until().document();
        return raw(documents -> {
            List<MongoIterable<byte[]>> queries = new ArrayList<>();
            if (!until.equals(from)) {
                queries.add(
                        documents.find().hintString(index).min(from).max(until).sort(key.pattern()));
            }
            if (range.until() == null) {
                // An upper bound is never included, and none lies beyond this key.
                queries.add(documents.find(key.greatest()).hintString(index));
            }
            return new RawDocuments(queries, batchSize, false);
        });
    }

    public RawDocuments withIds(List<BsonValue> ids) {
        return few(documents -> documents.find(Filters.in("_id", ids)));
    }

    /** About so many ranges of like size that together cover the index, whatever the types of its keys. */
    public List<KeyRange> split(SortKey key, int count) {
        List<KeyRange> ranges = new ArrayList<>();
        Position from = null;
        List<Position> sample = count > 1 ? sortedSample(key, count * SAMPLES_PER_RANGE) : List.of();
        for (int i = 1; i < count && !sample.isEmpty(); i++) {
            Position until = sample.get(i * sample.size() / count);
            if (!until.equals(from)) {
                ranges.add(new KeyRange(from, until));
                from = until;
            }
        }
        ranges.add(new KeyRange(from, null));
        return ranges;
    }

    private List<Position> sortedSample(SortKey key, int size) {
        List<String> topFields =
                key.fields().stream().map(field -> field.split("\\.", -1)[0]).toList();
        List<Position> sample = new ArrayList<>();
        few(documents -> documents.aggregate(List.of(
                        Aggregates.sample(size),
                        Aggregates.project(Projections.include(topFields)),
                        Aggregates.sort(key.pattern()))))
                .drain(document -> key.positionOf(document).ifPresent(sample::add));
        return sample;
    }

    <T> T call(Function<MongoCollection<BsonDocument>, T> use) {
        return mongo.call(client -> use.apply(client.getDatabase(database).getCollection(name, BsonDocument.class)));
    }

    private RawDocuments few(Function<MongoCollection<byte[]>, MongoIterable<byte[]>> query) {
        return raw(documents -> new RawDocuments(List.of(query.apply(documents)), SMALL_BATCH, false));
    }

    private <T> T raw(Function<MongoCollection<byte[]>, T> use) {
        return call(documents -> use.apply(documents
                .withDocumentClass(byte[].class)
                .withCodecRegistry(CodecRegistries.fromRegistries(
                        CodecRegistries.fromCodecs(new RawDocuments.Bytes()), documents.getCodecRegistry()))));
    }

    @Override
    public String toString() {
        return database + "." + name;
    }
}

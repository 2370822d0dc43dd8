package io.tidemark.mongo;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Projections;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.codecs.configuration.CodecRegistries;

/** A collection to read. */
public record SourceCollection(Mongo mongo, String database, String name) {
    /** Boundaries are picked from a larger sample, which evens out the ranges. */
    private static final int SAMPLES_PER_RANGE = 16;

    /** From the collection's statistics. */
    public long estimatedCount() {
        return call(MongoCollection::estimatedDocumentCount);
    }

    /** Documents at random, or all if there are no more. */
    public RawDocuments sample(int size) {
        return raw(documents -> new RawDocuments(documents.aggregate(List.of(Aggregates.sample(size)))));
    }

    /**
     * The documents of a range, in order. The bounds are the index's, which span all types: {@code $gt} would match
     * only values of its own.
     */
    public RawDocuments read(SortKey key, String index, KeyRange range) {
        return raw(documents -> new RawDocuments(documents
                .find()
                .hintString(index)
                .min(range.from() == null ? null : range.from().document())
                .max(range.until() == null ? null : range.until().document())
                .sort(key.pattern())));
    }

    public RawDocuments withIds(List<BsonValue> ids) {
        return raw(documents -> new RawDocuments(documents.find(Filters.in("_id", ids))));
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
        try (RawDocuments keys = raw(documents -> new RawDocuments(documents.aggregate(List.of(
                Aggregates.sample(size),
                Aggregates.project(Projections.include(topFields)),
                Aggregates.sort(key.pattern())))))) {
            for (byte[] document = keys.next(); document != null; document = keys.next()) {
                key.positionOf(document).ifPresent(sample::add);
            }
        }
        return sample;
    }

    <T> T call(Function<MongoCollection<BsonDocument>, T> use) {
        return mongo.call(client -> use.apply(client.getDatabase(database).getCollection(name, BsonDocument.class)));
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

package io.tidemark.chaos;

import com.mongodb.WriteConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import java.util.List;
import java.util.stream.IntStream;
import org.bson.Document;

/** Into a plain MergeTree, while a field that is not copied changes. */
final class CopyScenario implements Scenario {
    private static final int DOCUMENTS = 30_000;

    private final Estate estate;
    private final MongoCollection<Document> source;
    private final Laps laps;

    CopyScenario(Estate estate) {
        this.estate = estate;
        MongoClient client = estate.box.closing(MongoClients.create(estate.mongoUrl()));
        source = client.getDatabase(estate.box.name).getCollection("documents");
        source.withWriteConcern(WriteConcern.JOURNALED)
                .insertMany(IntStream.range(0, DOCUMENTS)
                        .mapToObj(id -> new Document("_id", (long) id).append("n", id % 977))
                        .toList());
        estate.ch(
                "CREATE TABLE documents (_id Int64, n Int32) ENGINE = MergeTree PARTITION BY n % 2 ORDER BY (n, _id)");
        laps = new Laps(
                estate,
                "copy",
                () -> estate.ch("TRUNCATE documents"),
                Laps.equal(
                        "the copy's target",
                        () -> estate.ch("SELECT count(), uniqExact(_id), sum(_id * n) FROM documents"),
                        this::summary));
    }

    private String summary() {
        Document sums = estate.whileUp(() -> source.aggregate(List.of(Document.parse(
                        "{$group: {_id: 0, count: {$sum: 1}, sum: {$sum: {$multiply: ['$_id', '$n']}}}}")))
                .first());
        return sums.get("count") + "|" + sums.get("count") + "|" + sums.get("sum");
    }

    @Override
    public String jobs() {
        return "copy: {kind: copy, from: " + estate.box.name + ".documents, chunk_size: 5000, max_rate: 4000}";
    }

    @Override
    public List<Runnable> writers(Workers workers) {
        return List.of(
                () -> laps.drive(workers),
                () -> estate.whileUp(() -> {
                    source.countDocuments(new Document(
                            "_id", 0L)); // unlike a write, a read gets over a connection from before a crash
                    return source.updateOne(
                            new Document("_id", System.nanoTime() % DOCUMENTS), Document.parse("{$inc: {seen: 1}}"));
                }));
    }

    @Override
    public boolean isRight() {
        return laps.isRight();
    }

    @Override
    public String toString() {
        return laps.toString();
    }
}

package io.tidemark.copy;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonDocument;

/** A sandbox's database in MongoDB. Documents are written as in the shell. */
public record Source(MongoDatabase database) {
    /** On the shared server, until the test ends. */
    public static Source of(Sandbox box) {
        MongoClient client = box.closing(MongoClients.create("mongodb://127.0.0.1:" + Servers.MONGODB_PORT));
        MongoDatabase database = client.getDatabase(box.name);
        box.closing(database::drop);
        return new Source(database);
    }

    public MongoCollection<BsonDocument> get(String collection) {
        return database.getCollection(collection, BsonDocument.class);
    }

    public void run(String command) {
        database.runCommand(BsonDocument.parse(command));
    }

    void insert(String collection, String... documents) {
        get(collection).insertMany(Stream.of(documents).map(BsonDocument::parse).toList());
    }

    void insert(String collection, int count, IntFunction<String> document) {
        insert(collection, IntStream.range(0, count).mapToObj(document).toArray(String[]::new));
    }

    void update(String collection, String filter, String update) {
        get(collection).updateMany(BsonDocument.parse(filter), BsonDocument.parse(update));
    }
}

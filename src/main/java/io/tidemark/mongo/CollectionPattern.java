package io.tidemark.mongo;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import com.mongodb.MongoNamespace;
import io.tidemark.base.Refusal;
import io.tidemark.base.Spelling;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.bson.BsonDocument;

/** {@code database.collection}, where a {@code *} in the collection's name stands for any text. */
public record CollectionPattern(String database, String glob) {
    private static final int MOST_WILDCARDS = 4;

    public CollectionPattern {
        if (glob.isEmpty() || database.contains("*")) {
            throw new Refusal("write the source like shop.orders or shop.orders_*: one database, then a collection");
        }
        if (glob.chars().filter(letter -> letter == '*').count() > MOST_WILDCARDS) {
            throw new Refusal("'" + glob + "' has more than " + MOST_WILDCARDS + " wildcards");
        }
        try {
            MongoNamespace.checkDatabaseNameValidity(database);
        } catch (IllegalArgumentException e) {
            throw new Refusal("'" + database + "' is not the name of a MongoDB database");
        }
    }

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public static CollectionPattern parse(String text) {
        String[] parts = text.split("\\.", 2);
        return new CollectionPattern(parts[0], parts.length == 2 ? parts[1] : "");
    }

    public boolean matchesSeveral() {
        return glob.contains("*");
    }

    public boolean matches(String collection) {
        String pattern =
                Arrays.stream(glob.split("\\*", -1)).map(Pattern::quote).collect(Collectors.joining(".*"));
        return collection.matches("(?s)" + pattern);
    }

    /** The matching collections by name, at least one. A wildcard passes over views and MongoDB's own collections. */
    public List<SourceCollection> find(Mongo mongo) {
        List<BsonDocument> all = mongo.call(client ->
                client.getDatabase(database).listCollections(BsonDocument.class).into(new ArrayList<>()));
        List<SourceCollection> found = all.stream()
                .filter(entry -> matches(name(entry)))
                .filter(entry -> !matchesSeveral()
                        || !(type(entry).equals("view") || name(entry).startsWith("system.")))
                .map(entry -> collection(mongo, entry))
                .sorted(Comparator.comparing(SourceCollection::name))
                .toList();
        if (found.isEmpty()) {
            throw new Refusal("MongoDB has no collection " + this
                    + Spelling.hint(
                            glob, all.stream().map(CollectionPattern::name).toList()));
        }
        return found;
    }

    private SourceCollection collection(Mongo mongo, BsonDocument entry) {
        if (!type(entry).equals("collection")) {
            throw new Refusal(database + "." + name(entry) + " is a " + type(entry)
                    + ", which has no _id index to resume by; copy a plain collection");
        }
        return new SourceCollection(mongo, database, name(entry));
    }

    private static String name(BsonDocument entry) {
        return entry.getString("name").getValue();
    }

    private static String type(BsonDocument entry) {
        return entry.getString("type").getValue();
    }

    @JsonValue
    @Override
    public String toString() {
        return database + "." + glob;
    }
}

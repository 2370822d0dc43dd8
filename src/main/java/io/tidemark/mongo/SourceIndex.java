package io.tidemark.mongo;

import com.mongodb.ReadConcern;
import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.bson.BsonArray;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;

/** The index by which a collection is read in order, whether it exists or not. */
public record SourceIndex(SourceCollection collection, SortKey key) {
    public enum State {
        MISSING,
        BUILDING,
        READY
    }

    private static final String BAD_HINT = "2";
    private static final List<BsonDocument> INDEX_BUILDS = List.of(
            // A builder that waits, say for a secondary, counts as idle.
            BsonDocument.parse("{$currentOp: {allUsers: true, idleConnections: true}}"),
            BsonDocument.parse("{$match: {'command.createIndexes': {$exists: true}}}"),
            BsonDocument.parse("{$project: {shard: 1, ns: 1, command: 1, msg: 1, progress: 1}}"));

    /** An index is listed from the start of its build, so only a query through it shows that it is ready. */
    public State state() {
        if (key.equals(SortKey.ID)) {
            return State.READY;
        }
        return listed().map(index -> answers(name(index)) ? State.READY : State.BUILDING)
                .orElse(State.MISSING);
    }

    /** The name to read it by. */
    public String name() {
        return key.equals(SortKey.ID) ? "_id_" : listed().map(SourceIndex::name).orElseGet(this::nameToBe);
    }

    /** Whether a key field has held an array, so that a document can stand at several places in the index. */
    public boolean isMultikey() {
        return !key.equals(SortKey.ID)
                && saysMultikey(collection.call(
                        documents -> documents.find().hintString(name()).explain(BsonDocument.class)));
    }

    /** Empty if the server shows no build of this index. */
    public Optional<BuildProgress> progress() {
        List<BsonDocument> operations = collection
                .mongo()
                .call(client -> client.getDatabase("admin")
                        .withReadConcern(ReadConcern.LOCAL) // $currentOp refuses any other
                        .aggregate(INDEX_BUILDS, BsonDocument.class)
                        .into(new ArrayList<>()));
        return BuildProgress.parse(operations, collection.toString(), key);
    }

    /** The command that builds the index. If one is in flight it repeats its specification, and so joins it. */
    public BsonDocument createCommand() {
        BsonDocument index = listed().orElseGet(
                        () -> new BsonDocument("key", key.pattern()).append("name", new BsonString(nameToBe())));
        return new BsonDocument("createIndexes", new BsonString(collection.name()))
                .append("indexes", new BsonArray(List.of(index)));
    }

    /** Returns when the build ends, however long that takes: a time limit would make the server abort it. */
    void create() {
        BsonDocument command = createCommand();
        collection
                .mongo()
                .call(client -> client.getDatabase(collection.database())
                        .withTimeout(0, TimeUnit.MILLISECONDS)
                        .runCommand(command));
    }

    /** An index on the key that holds every document, in the order in which the collection's queries compare. */
    private Optional<BsonDocument> listed() {
        List<BsonDocument> indexes = indexes();
        BsonValue collation = indexes.stream()
                .filter(index -> name(index).equals("_id_"))
                .findFirst()
                .map(index -> index.get("collation"))
                .orElse(null);
        Optional<BsonDocument> found = indexes.stream()
                .filter(index -> key.is(index.getDocument("key"))
                        && !index.containsKey("partialFilterExpression")
                        && Objects.equals(index.get("collation"), collation))
                .findFirst();
        if (found.isPresent()
                && found.get().getBoolean("hidden", BsonBoolean.FALSE).getValue()) {
            throw new Refusal("the index " + name(found.get()) + " of " + collection
                    + " is hidden; unhide it, or leave out order_by");
        }
        return found;
    }

    /** MongoDB's own name for it, so that a build started elsewhere at the same moment is the same build. */
    private String nameToBe() {
        String usual = String.join("_1_", key.fields()) + "_1";
        return indexes().stream().anyMatch(index -> name(index).equals(usual)) ? usual + "_tidemark" : usual;
    }

    private List<BsonDocument> indexes() {
        return collection.call(
                documents -> documents.listIndexes(BsonDocument.class).into(new ArrayList<>()));
    }

    /** The sort makes mongos ask every shard. */
    private boolean answers(String name) {
        try {
            collection.call(documents -> Optional.ofNullable(
                    documents.find().hintString(name).sort(key.pattern()).first()));
            return true;
        } catch (Fault fault) {
            if (fault.code().equals(BAD_HINT)) {
                return false;
            }
            throw fault;
        }
    }

    private static boolean saysMultikey(BsonValue plan) {
        return switch (plan) {
            case BsonDocument stage ->
                BsonBoolean.TRUE.equals(stage.get("isMultiKey"))
                        || stage.values().stream().anyMatch(SourceIndex::saysMultikey);
            case BsonArray stages -> stages.stream().anyMatch(SourceIndex::saysMultikey);
            default -> false;
        };
    }

    private static String name(BsonDocument index) {
        return index.getString("name").getValue();
    }
}

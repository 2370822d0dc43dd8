package io.tidemark.copy;

import com.oracle.svm.core.AlwaysInline;
import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.ChType;
import io.tidemark.clickhouse.Misfit;
import io.tidemark.clickhouse.Vector;
import io.tidemark.mongo.ExtendedJson;
import io.tidemark.mongo.Fields;
import io.tidemark.run.Reject;
import io.tidemark.transfer.Rejects;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.bson.BsonSerializationException;
import org.bson.BsonType;
import org.jspecify.annotations.Nullable;

/** Turns the raw documents of one collection into rows, in one walk over each. One thread at a time may use it. */
final class Converter {
    private static final byte[] NO_FIELDS = {'{', '}'};

    private final List<Origin> origins;
    private final String collection;
    private final byte[] collectionBytes;
    private final PathTree paths;
    private final int[] dimensions;
    private final boolean[] filled;
    private final Fields fields = new Fields();
    private final Values values = new Values();
    private final ExtendedJson json = new ExtendedJson();
    private int column;

    /** The origins and types are those of the blocks' columns, in order. */
    Converter(List<Origin> origins, List<ChType> types, String collection) {
        this.origins = origins;
        this.collection = collection;
        collectionBytes = collection.getBytes(StandardCharsets.UTF_8);
        List<PathTree.Leaf> leaves = new ArrayList<>();
        for (int i = 0; i < origins.size(); i++) {
            if (origins.get(i) instanceof Origin.Path path) {
                leaves.add(new PathTree.Leaf(i, path.names()));
            }
        }
        paths = new PathTree(leaves);
        dimensions = types.stream().mapToInt(Values::dimensions).toArray();
        filled = new boolean[origins.size()];
    }

    /** Adds the document's row, or else leaves the block as it was and returns why. */
    @Nullable
    Reject add(byte[] document, Block rows) {
        try {
            Arrays.fill(filled, false);
            boolean hasRest = walk(paths, fields.open(document, 0), rows);
            for (int i = 0; i < filled.length; i++) {
                if (!filled[i]) {
                    complete(origins.get(i), claim(i, rows), hasRest ? document : null);
                }
            }
            rows.endRow();
            return null;
        } catch (Misfit | BsonSerializationException cause) {
            rows.dropRow();
            return reject(document, rows.fields().get(column).name(), String.valueOf(cause.getMessage()));
        }
    }

    private Reject reject(byte[] document, String columnName, String cause) {
        String id = Ids.text(document);
        return origins.getFirst() == Origin.Special.COLLECTION
                ? Rejects.of(List.of(collection, id), columnName, cause)
                : Rejects.of(List.of(id), columnName, cause + " (in " + collection + ")");
    }

    /** Returns whether some field has no column that takes it whole. */
    private boolean walk(PathTree parent, Fields field, Block rows) {
        boolean hasRest = false;
        while (field.next()) {
            PathTree node = parent.child(field);
            hasRest |= node == null || node.columns.length == 0;
            if (node != null) {
                fill(node, field, rows);
            }
        }
        return hasRest;
    }

    @AlwaysInline("per value")
    private void fill(PathTree node, Fields field, Block rows) {
        for (int index : node.columns) {
            values.put(field, claim(index, rows), dimensions[index]);
        }
        if (field.type() == BsonType.DOCUMENT || field.type() == BsonType.ARRAY) {
            fillWithin(node, field, rows);
        }
    }

    private void fillWithin(PathTree node, Fields field, Block rows) {
        if (field.type() == BsonType.DOCUMENT && !node.within.isEmpty()) {
            walk(node, field.children(), rows);
        } else if (field.type() == BsonType.ARRAY) {
            for (PathTree.Leaf leaf : node.within) {
                List<String> rest = leaf.path().subList(node.depth, leaf.path().size());
                values.putWithin(field, rest, claim(leaf.column(), rows), dimensions[leaf.column()]);
            }
        }
    }

    @AlwaysInline("per value")
    private Vector claim(int index, Block rows) {
        column = index;
        if (filled[index]) {
            throw new Misfit("the document has the field " + origins.get(index) + " twice");
        }
        filled[index] = true;
        return rows.column(index);
    }

    private void complete(Origin origin, Vector vector, byte @Nullable [] withRest) {
        if (origin == Origin.Special.COLLECTION) {
            vector.putText(collectionBytes, 0, collectionBytes.length);
        } else if (origin == Origin.Special.REST) {
            byte[] text = withRest == null ? NO_FIELDS : json.object(fields.open(withRest, 0), this::hasNoColumn);
            vector.putText(text, 0, text.length);
        } else {
            vector.putNull();
        }
    }

    private boolean hasNoColumn(Fields field) {
        PathTree node = paths.child(field);
        return node == null || node.columns.length == 0;
    }
}

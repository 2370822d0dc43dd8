package io.tidemark.copy;

import io.tidemark.mongo.KeyRange;
import io.tidemark.mongo.Position;
import io.tidemark.mongo.SortKey;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The cursor of a unit: what is left of a range of one collection.
 *
 * @param inDoubt the start of {@code left} that may have been sent already
 * @param counted documents of {@code left} that the run's progress has counted already
 * @param hadRows the target may hold some of its documents, beyond those in doubt
 */
record Chunk(Route route, KeyRange left, @Nullable KeyRange inDoubt, long counted, boolean hadRows) {
    /** @param onePass the chunk is the whole collection, and nothing of it has been read */
    record Route(String collection, SortKey key, String index, int batchSize, boolean onePass) {}

    KeyRange toRead() {
        return inDoubt == null ? left : inDoubt;
    }

    /** As it must be stored before the documents up to the position (null: all that it reads) are sent. */
    Chunk sending(@Nullable Position until) {
        return inDoubt != null
                ? this
                : new Chunk(route, left, until == null ? left : new KeyRange(left.from(), until), counted, hadRows);
    }

    /** After so many documents up to the position (null: all that it reads) have been sent. Null if none is left. */
    @Nullable
    Chunk sent(@Nullable Position until, long documents) {
        long stillCounted = Math.max(0, counted - documents);
        if (until != null) {
            KeyRange doubt = inDoubt == null ? null : new KeyRange(until, inDoubt.until());
            return new Chunk(route, new KeyRange(until, left.until()), doubt, stillCounted, hadRows);
        }
        Position end = toRead().until();
        return Objects.equals(end, left.until())
                ? null
                : new Chunk(route, new KeyRange(end, left.until()), null, stillCounted, hadRows);
    }

    /** A pass in storage order has no position, so after it the index's order starts over and checks every document. */
    Chunk interruptedAfter(long documents) {
        return new Chunk(
                new Route(route.collection(), route.key(), route.index(), route.batchSize(), false),
                left,
                left,
                documents,
                true);
    }
}

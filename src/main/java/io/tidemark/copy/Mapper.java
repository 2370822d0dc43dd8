package io.tidemark.copy;

import com.google.common.math.LongMath;
import io.tidemark.mongo.KeyRange;
import io.tidemark.mongo.SortKey;
import io.tidemark.mongo.SourceCollection;
import io.tidemark.mongo.SourceCollection.Size;
import io.tidemark.mongo.SourceIndex;
import io.tidemark.run.Activity;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.run.Unit;
import io.tidemark.transfer.Target;
import java.math.RoundingMode;
import java.util.List;

/** The first stage of a run: sees to each collection's index, and cuts the collection into units. */
record Mapper(CopySpec spec, List<SourceCollection> collections, Target target, boolean mayReadTwice) {
    static final String UNIT = "map";
    static final Activity MAPPING = Activity.of("mapping", "");

    private static final long CHUNK_DOCUMENTS = 500_000;
    private static final long CHUNK_BYTES = 256L << 20;
    private static final int MOST_CHUNKS = 2_000;
    /** As much as takes seconds to read again, should the pass be interrupted. */
    private static final long ONE_PASS_BYTES = 1L << 30;

    /** @param last the last collection that is mapped; they go by name */
    record Cursor(String last, long documents) {}

    Outcome step(Step step) {
        Cursor cursor = step.cursor(Cursor.class).orElseThrow();
        for (int place = 1; place <= collections.size(); place++) {
            SourceCollection collection = collections.get(place - 1);
            if (collection.name().compareTo(cursor.last()) <= 0) {
                continue;
            }
            SourceIndex index = new SourceIndex(collection, spec.sortKey());
            if (step.stopping() || !IndexWait.until(index, place, collections.size(), step, MAPPING)) {
                return Outcome.MORE;
            }
            Size size = collection.size();
            // An array has a place in the index for each element. _id is never one, and any order will do.
            addChunks(index.isMultikey() ? new SourceIndex(collection, SortKey.ID) : index, size, step);
            cursor = new Cursor(collection.name(), cursor.documents() + size.documents());
            step.advance(cursor);
            step.expect(cursor.documents());
            if (place < collections.size()) {
                step.save();
            }
        }
        return Outcome.DONE;
    }

    private void addChunks(SourceIndex index, Size size, Step step) {
        boolean hadRows = target.hasRows(); // asked now, since the index may have taken days
        SourceCollection collection = index.collection();
        boolean onePass = isOnePass(size);
        Chunk.Route route = new Chunk.Route(
                collection.name(), index.key(), index.name(), collection.documentsPerBatch(size), onePass);
        List<KeyRange> ranges = collection.split(index.key(), chunks(size));
        // Newest first, where the order is one of time: recent data is wanted soonest.
        for (int number = ranges.size(); number >= 1; number--) {
            step.add(Unit.named(collection.name() + "#" + number)
                    .inStage(1)
                    .from(new Chunk(route, ranges.get(number - 1), null, 0, hadRows)));
        }
    }

    int chunks(Size size) {
        long chunks = spec.chunkSize()
                .map(documents -> LongMath.divide(size.documents(), documents, RoundingMode.UP))
                .orElse(1 + Math.max(size.documents() / CHUNK_DOCUMENTS, size.bytes() / CHUNK_BYTES));
        return isOnePass(size) ? 1 : Math.clamp(chunks, 1, MOST_CHUNKS);
    }

    private boolean isOnePass(Size size) {
        return mayReadTwice && spec.chunkSize().isEmpty() && spec.maxRate().isEmpty() && size.bytes() <= ONE_PASS_BYTES;
    }
}

package io.tidemark.copy;

import io.tidemark.mongo.SortKey;
import io.tidemark.mongo.SourceCollection;
import io.tidemark.mongo.SourceIndex;
import java.util.List;
import java.util.stream.IntStream;

/** Picks the documents that stand for a job's collections. */
final class Sample {
    private static final int DOCUMENTS = 2_000;
    private static final int MOST_COLLECTIONS = 50;

    private Sample() {}

    /** All of them, or else some that are spread evenly. */
    static List<SourceCollection> some(List<SourceCollection> collections) {
        int count = Math.min(MOST_COLLECTIONS, collections.size());
        return IntStream.range(0, count)
                .mapToObj(i -> collections.get(i * collections.size() / count))
                .toList();
    }

    /** Random documents, and those at the ends of the indexes, where a key of a rare type is. */
    static Proposal propose(CopySpec spec, List<SourceCollection> collections) {
        Proposal proposal = new Proposal(spec.mapped());
        List<SourceCollection> some = some(collections);
        for (SourceCollection collection : some) {
            collection.sample(DOCUMENTS / some.size()).drain(proposal::see);
            for (SortKey key : List.of(SortKey.ID, spec.sortKey())) {
                if (new SourceIndex(collection, key).state() == SourceIndex.State.READY) {
                    collection.end(key, false).drain(proposal::see);
                    collection.end(key, true).drain(proposal::see);
                }
            }
        }
        return proposal;
    }
}

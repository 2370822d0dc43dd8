package io.tidemark.copy;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.mongo.Fields;
import io.tidemark.mongo.SortKey;
import io.tidemark.mongo.SourceCollection;
import io.tidemark.transfer.Target;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.bson.BsonType;

/** Refuses documents that the target would merge, or that look alike when read back from it. */
final class Twins {
    private static final int SAMPLE = 200;
    private static final int IDS_AT_ONCE = 2_000;
    private static final long BITS_PER_DOCUMENT = 32;
    private static final int MOST_BITS = 1 << 29;

    private final Documents documents;
    private final Target target;
    /** The places of the columns by which the target tells rows apart. */
    private final int[] telling;

    Twins(Documents documents) {
        this.documents = documents;
        target = documents.layout().target();
        telling = IntStream.range(0, target.fields().size()).filter(this::tells).toArray();
    }

    private boolean tells(int place) {
        ChTable table = target.table();
        return place == target.key().size() - 1
                || (target.fields().get(place).isComparable()
                        && (!target.isReplacing()
                                || table.keepsApartBy(target.fields().get(place).name())));
    }

    void refuseInSample() {
        if (!target.isReplacing() && !mixesCollections()) {
            return;
        }
        List<byte[]> ids = new ArrayList<>();
        List<SourceCollection> some = Sample.some(documents.collections());
        for (SourceCollection collection : some) {
            documents.convert(
                    collection,
                    collection.sample(SAMPLE / some.size()),
                    SAMPLE,
                    page -> IntStream.range(0, page.rows().rows())
                            .forEach(row -> ids.add(documents.idOf(page.rows(), row))));
        }
        refuseAmong(ids);
    }

    /**
     * Reads every document, if the target could merge two. A Bloom filter picks those that may have been seen before,
     * so memory is bounded, and only they are looked up.
     */
    void refuseAnyMerged() {
        if (!target.isReplacing()) {
            return;
        }
        List<SourceCollection> doubtful = documents.collections().stream()
                .filter(collection -> mixesCollections() || mixesTypes(collection))
                .toList();
        long count = doubtful.stream()
                .mapToLong(collection -> collection.size().documents())
                .sum();
        int bits = Math.clamp(count * BITS_PER_DOCUMENT, Long.SIZE, MOST_BITS);
        BitSet seen = new BitSet(bits);
        List<byte[]> suspects = new ArrayList<>();
        for (SourceCollection collection : doubtful) {
            documents.convert(collection, collection.scan(), IDS_AT_ONCE, page -> {
                for (int row = 0; row < page.rows().rows(); row++) {
                    long hash = page.rows().hash(row, telling);
                    int first = Math.floorMod((int) hash, bits);
                    int second = Math.floorMod((int) (hash >> Integer.SIZE), bits);
                    if (seen.get(first) && seen.get(second)) {
                        suspects.add(documents.idOf(page.rows(), row));
                    }
                    seen.set(first);
                    seen.set(second);
                }
                if (suspects.size() >= IDS_AT_ONCE) {
                    refuseAmong(suspects);
                    suspects.clear();
                }
            });
        }
        refuseAmong(suspects);
    }

    private boolean mixesCollections() {
        return documents.collections().size() > 1 && !(documents.layout().namesCollection() && tells(0));
    }

    /** The index is ordered by type first, so its ends show whether there are several. */
    private static boolean mixesTypes(SourceCollection collection) {
        Set<BsonType> types = EnumSet.noneOf(BsonType.class);
        for (boolean last : List.of(false, true)) {
            collection.end(SortKey.ID, last).drain(document -> {
                Fields id = new Fields().open(document, 0);
                if (id.seek("_id")) {
                    types.add(id.type() == BsonType.INT32 ? BsonType.INT64 : id.type());
                }
            });
        }
        return types.size() > 1;
    }

    private void refuseAmong(List<byte[]> ids) {
        Set<Long> seen = new HashSet<>();
        documents.findInAll(ids, page -> {
            for (int row = 0; row < page.rows().rows(); row++) {
                if (!seen.add(page.rows().hash(row, telling))) {
                    throw new Refusal("two documents have the _id %s, and %s could not tell them apart; %s"
                            .formatted(page.rows().key(row).getLast(), target.name(), remedy()));
                }
            }
        });
    }

    private String remedy() {
        return target.isReplacing()
                ? "fill a plain MergeTree table"
                        + (mixesCollections() ? ", or have a column _collection in its ORDER BY" : "")
                : "add a column _collection, which gets the collection's name";
    }
}

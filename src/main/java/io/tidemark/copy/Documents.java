package io.tidemark.copy;

import com.google.common.collect.Lists;
import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.Vector;
import io.tidemark.copy.Pages.Page;
import io.tidemark.mongo.Mongo;
import io.tidemark.mongo.RawDocuments;
import io.tidemark.mongo.SortKey;
import io.tidemark.mongo.SourceCollection;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.bson.BsonValue;

/** A job's documents, as rows of its target. */
record Documents(Mongo mongo, String database, List<SourceCollection> collections, Layout layout) {
    private static final int IDS_PER_QUERY = 2_000;
    private static final int BYTES_PER_PAGE = 8 << 20;

    /** @param collection empty if the target does not say which */
    @SuppressWarnings("ArrayRecordComponent")
    record Key(String collection, byte[] id) {}

    /** Also one that has been dropped since the run mapped it. */
    SourceCollection collection(String name) {
        return new SourceCollection(mongo, database, name);
    }

    /** No later than any read that follows it. */
    Instant readTime() {
        return layout.target().stamp().isPresent() ? mongo.snapshotTime() : Instant.now();
    }

    Pages pages(SourceCollection collection, RawDocuments documents, SortKey order) {
        return new Pages(documents, layout.converter(collection), order);
    }

    /** Hands over the result in pages that share one block. */
    void convert(SourceCollection collection, RawDocuments documents, long perPage, Consumer<Page> consumer) {
        Block block = layout.target().newBlock();
        try (Pages pages = pages(collection, documents, SortKey.ID)) {
            Page page;
            do {
                page = pages.next(block, perPage, BYTES_PER_PAGE);
                consumer.accept(page);
            } while (!page.isLast());
        }
    }

    /** The rows that have the key of a row of the block, and the rejects of documents that might. */
    void fetch(Block keys, Consumer<Page> consumer) {
        Map<Long, Integer> rowByKey = new LinkedHashMap<>();
        for (int row = 0; row < keys.rows(); row++) {
            rowByKey.putIfAbsent(keys.keyHash(row), row);
        }
        for (List<Integer> some : Lists.partition(List.copyOf(rowByKey.values()), IDS_PER_QUERY)) {
            Set<Long> wanted = some.stream().map(keys::keyHash).collect(Collectors.toSet());
            find(some.stream().map(row -> keyOf(keys, row)).toList(), page -> {
                Block rows = page.rows();
                consumer.accept(new Page(rows.filter(row -> wanted.contains(rows.keyHash(row))), page.rejects(), null));
            });
        }
    }

    /** Every document whose _id could have one of these texts. */
    void find(List<Key> keys, Consumer<Page> consumer) {
        Map<String, List<BsonValue>> ids = new HashMap<>();
        for (Key key : keys) {
            ids.computeIfAbsent(key.collection(), _ -> new ArrayList<>()).addAll(Ids.candidates(key.id()));
        }
        for (SourceCollection collection : collections) {
            List<BsonValue> its = ids.get(layout.namesCollection() ? collection.name() : "");
            if (its != null) {
                convert(collection, collection.withIds(its), Long.MAX_VALUE, consumer);
            }
        }
    }

    /** As {@link #find}, in every collection. */
    void findInAll(List<byte[]> ids, Consumer<Page> consumer) {
        List<BsonValue> candidates =
                ids.stream().flatMap(id -> Ids.candidates(id).stream()).toList();
        if (!candidates.isEmpty()) {
            collections.forEach(
                    collection -> convert(collection, collection.withIds(candidates), Long.MAX_VALUE, consumer));
        }
    }

    /** The hashes of those of the block's keys that more than one document has. */
    Set<Long> sharedKeys(Block keys) {
        Set<Long> seen = new HashSet<>();
        Set<Long> shared = new HashSet<>();
        fetch(keys, page -> {
            for (int row = 0; row < page.rows().rows(); row++) {
                if (!seen.add(page.rows().keyHash(row))) {
                    shared.add(page.rows().keyHash(row));
                }
            }
        });
        return shared;
    }

    byte[] idOf(Block rows, int row) {
        Vector id = rows.column(layout.namesCollection() ? 1 : 0);
        boolean bytes = !id.isNull(row) && id.wireType().contains("String");
        return bytes ? id.binary(row) : String.valueOf(id.text(row)).getBytes(StandardCharsets.UTF_8);
    }

    private Key keyOf(Block rows, int row) {
        return new Key(layout.namesCollection() ? String.valueOf(rows.column(0).text(row)) : "", idOf(rows, row));
    }
}

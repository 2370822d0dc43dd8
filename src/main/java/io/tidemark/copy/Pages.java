package io.tidemark.copy;

import io.tidemark.clickhouse.Block;
import io.tidemark.mongo.RawDocuments;
import io.tidemark.mongo.SortKey;
import io.tidemark.run.Reject;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Cuts the result of a query into blocks. */
final class Pages implements AutoCloseable {
    private static final int BYTES_PER_CHECK = 1 << 16;
    private static final int MOST_REJECTS = 2_000;

    /** @param following the first document that is not in it; null at the end of the result */
    @SuppressWarnings("ArrayRecordComponent")
    record Page(Block rows, List<Reject> rejects, byte @Nullable [] following) {
        int documents() {
            return rows.rows() + rejects.size();
        }

        boolean isLast() {
            return following == null;
        }
    }

    private final RawDocuments documents;
    private final Converter converter;
    private final SortKey order;
    private byte @Nullable [] waiting;

    /** Documents that share a key of the order, as on two shards they can, stay in one page. */
    Pages(RawDocuments documents, Converter converter, SortKey order) {
        this.documents = documents;
        this.converter = converter;
        this.order = order;
    }

    /** Empties the block and fills it. */
    Page next(Block rows, long maxDocuments, long maxBytes) {
        rows.clear();
        List<Reject> rejects = new ArrayList<>();
        int unchecked = 0;
        boolean full = false;
        byte[] last = {};
        byte[] document = waiting == null ? read() : waiting;
        for (; document != null && !(full && !shareKey(last, document)); document = read()) {
            Reject reject = converter.add(document, rows);
            if (reject != null) {
                rejects.add(reject);
            }
            unchecked += document.length;
            if (unchecked >= BYTES_PER_CHECK) {
                unchecked = 0;
                full |= rows.bytes() >= maxBytes;
            }
            full |= rows.rows() + rejects.size() >= maxDocuments || rejects.size() >= MOST_REJECTS;
            last = document;
        }
        waiting = document;
        return new Page(rows, rejects, document);
    }

    private boolean shareKey(byte[] one, byte[] other) {
        return order.positionOf(one).equals(order.positionOf(other));
    }

    /** An array in the order's fields was written after the run began, and would be met once for each element. */
    private byte @Nullable [] read() {
        byte[] document = documents.next();
        while (document != null && !order.placesOnce(document)) {
            document = documents.next();
        }
        return document;
    }

    @Override
    public void close() {
        documents.close();
    }
}

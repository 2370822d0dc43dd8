package io.tidemark.totals;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Suppliers;
import com.google.common.math.LongMath;
import io.tidemark.base.Json;
import io.tidemark.postgres.Indexes;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import java.math.RoundingMode;
import java.util.List;
import java.util.function.Supplier;

/** Cuts spans into slices that one statement totals in a fraction of a second. */
final class Slicer {
    private static final long SLICE_ROWS = 500_000;
    private static final int MAX_PIECES = 32;
    private static final int SCATTERED = 16;

    private final Rollup rollup;
    private final Counters counters;
    private final Supplier<Boolean> indexed = Suppliers.memoize(this::findIndex);

    Slicer(Rollup rollup, Counters counters) {
        this.rollup = rollup;
        this.counters = counters;
    }

    static Slicer of(Rollup rollup) {
        return new Slicer(rollup, Counters.read(rollup));
    }

    boolean mayBeLarge(List<Span> spans) {
        return counters.rowsAtMost(spans) > SLICE_ROWS;
    }

    /** The span itself if it is small enough or a single day. A piece may still be too large. */
    List<Span> slice(Span span) {
        if (!mayBeLarge(List.of(span)) || !rollup.days().next(span.from()).isBefore(span.to())) {
            return List.of(span);
        }
        List<Span> partitions = counters.partitions(span, SLICE_ROWS);
        if (partitions.size() > 1) {
            return partitions;
        }
        long rows = rollup.database().statement(session -> estimate(session, span));
        if (rows <= SLICE_ROWS || rows <= limit()) {
            return List.of(span);
        }
        int pieces = (int) Math.min(MAX_PIECES, LongMath.divide(2 * rows, limit(), RoundingMode.CEILING));
        return rollup.database()
                .statement(session -> rollup.extent(session, span))
                .filter(extent -> extent.first().isBefore(extent.last()))
                .map(extent -> rollup.days().cut(span, extent.first(), extent.last(), pieces))
                .orElse(List.of(span));
    }

    private long estimate(Session session, Span span) {
        Source source = rollup.source();
        String explain = "EXPLAIN (FORMAT JSON) SELECT FROM %s WHERE %s"
                .formatted(source.table().sql(), source.day().bounds(span));
        return session.list(explain, row -> Json.read(row.getString(1), JsonNode.class))
                .getFirst()
                .at("/0/Plan/Plan Rows")
                .asLong();
    }

    /**
     * Scattered days take a statement each. Where that costs more than the days between them, because the source is
     * small or has to be scanned anyway, they become one span.
     */
    List<Span> bridge(List<Span> days) {
        List<Span> spans = Span.merge(days);
        if (spans.size() <= SCATTERED) {
            return spans;
        }
        List<Span> whole =
                List.of(new Span(spans.getFirst().from(), spans.getLast().to()));
        return mayBeLarge(whole) && indexed.get() ? spans : whole;
    }

    /** With no index on the day each slice reads a whole table, so their number must not grow with its size. */
    private long limit() {
        long quarter = counters.largestTable() / 4;
        return quarter <= SLICE_ROWS || indexed.get() ? SLICE_ROWS : quarter;
    }

    private boolean findIndex() {
        PgTable table = rollup.source().table();
        return !table.isView()
                && rollup.database()
                        .statement(session ->
                                Indexes.missing(session, table, rollup.spec().day()))
                        .isEmpty();
    }
}

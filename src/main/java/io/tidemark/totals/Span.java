package io.tidemark.totals;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import java.time.Instant;
import java.util.Collection;
import java.util.List;

/** The days whose {@linkplain Days keys} are at least {@code from} and before {@code to}. */
record Span(Instant from, Instant to) {
    boolean contains(Instant key) {
        return !key.isBefore(from) && key.isBefore(to);
    }

    boolean overlaps(Span other) {
        return from.isBefore(other.to) && other.from.isBefore(to);
    }

    /** The same days as few spans as possible, in order. */
    static List<Span> merge(Collection<Span> spans) {
        return list(set(spans));
    }

    static List<Span> subtract(Collection<Span> spans, Collection<Span> removed) {
        RangeSet<Instant> rest = set(spans);
        rest.removeAll(set(removed));
        return list(rest);
    }

    static RangeSet<Instant> set(Collection<Span> spans) {
        return TreeRangeSet.create(
                spans.stream().map(span -> Range.closedOpen(span.from, span.to)).toList());
    }

    private static List<Span> list(RangeSet<Instant> set) {
        return set.asRanges().stream()
                .map(range -> new Span(range.lowerEndpoint(), range.upperEndpoint()))
                .toList();
    }
}

package io.tidemark.totals;

import java.time.Instant;
import java.util.List;

/**
 * How one day's stored totals compare with its source.
 *
 * @param sourceRows the rows that were totalled
 * @param freshTotals the groups that the source has
 * @param storedTotals the groups that the target had
 * @param columns those that differ in a group that both have; for a failed day, the one to blame if there is one
 * @param digest of the fresh totals that differ, to tell one difference from the next
 * @param cause why it failed
 */
record Day(
        Instant key,
        Fate fate,
        long sourceRows,
        long freshTotals,
        long storedTotals,
        List<String> columns,
        long digest,
        String cause) {

    /** What a write does with the day. The comparing statement spells these names. */
    enum Fate {
        SAME,
        /** The totals are right, and only {@code source_updated_at} moves. */
        RESTAMPED,
        REPLACED,
        /** It is older than {@code source_keeps}, and the source may have lost rows of it. */
        KEPT,
        /** It differs, but is older than {@code closed_after}. */
        CLOSED,
        /** It would lose groups, which waits until all such days are counted against {@code max_removed}. */
        WITHHELD,
        FAILED
    }

    static Day failed(Instant key, List<String> columns, String cause) {
        return new Day(key, Fate.FAILED, 0, 0, 0, columns, 0, cause);
    }

    boolean isWritten() {
        return fate == Fate.REPLACED || fate == Fate.RESTAMPED;
    }

    boolean isSetAside() {
        return fate == Fate.FAILED || fate == Fate.CLOSED;
    }

    /** By how many rows the target shrinks. */
    long removals() {
        return Math.max(0, storedTotals - freshTotals);
    }
}

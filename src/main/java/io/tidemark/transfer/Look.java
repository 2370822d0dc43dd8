package io.tidemark.transfer;

import io.tidemark.clickhouse.Block;
import io.tidemark.run.Verdict;
import io.tidemark.run.Verdict.Difference;
import io.tidemark.transfer.Source.Standing;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;

/**
 * What both sides hold under some keys at one time. Keys are known by their hashes.
 *
 * @param standings of the keys that only the target has
 */
record Look(Prints ours, Prints theirs, Map<Long, Standing> standings, Instant readAt) {
    static Look at(Block keys, Source source, Target target) {
        Prints ours = new Prints(target.fields());
        Instant readAt = source.fetch(keys, (rows, _) -> ours.add(rows));
        Prints theirs = new Prints(target.fields());
        Map<Long, Standing> standings = new HashMap<>();
        target.lookUp(keys, rows -> {
            theirs.add(rows);
            standings.putAll(standingsOf(rows, ours, source));
        });
        return new Look(ours, theirs, standings, readAt);
    }

    /** The standing of those of the target's rows for which the source has nothing. */
    static Map<Long, Standing> standingsOf(Block rows, Prints ours, Source source) {
        Block orphans = rows.filter(row -> ours.of(rows.keyHash(row)).isEmpty());
        List<Standing> judged = orphans.isEmpty() ? List.of() : source.judge(orphans);
        Map<Long, Standing> standings = new HashMap<>();
        for (int row = 0; row < orphans.rows(); row++) {
            // Rows are removed by key, so the most protected one speaks for all that share it.
            standings.merge(orphans.keyHash(row), judged.get(row), BinaryOperator.minBy(Comparator.naturalOrder()));
        }
        return standings;
    }

    boolean differs(long key) {
        return standings.get(key) != Standing.FOREIGN && !ours.matches(key, theirs);
    }

    /** Whether the key differs just as it did before. */
    boolean confirms(Look earlier, long key) {
        return differs(key)
                && earlier.ours.of(key).isSameAs(ours.of(key))
                && earlier.theirs.of(key).isSameAs(theirs.of(key));
    }

    Verdict.Type type(long key) {
        return ours.of(key).isEmpty()
                ? Verdict.Type.STRAY
                : theirs.of(key).isEmpty() ? Verdict.Type.MISSING : Verdict.Type.CHANGED;
    }

    Difference difference(long key, String name) {
        return new Difference(type(key), name, ours.changedColumns(key, theirs));
    }
}

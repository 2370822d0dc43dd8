package io.tidemark.totals;

import com.google.common.collect.Comparators;
import io.tidemark.postgres.Horizon;
import io.tidemark.postgres.Session;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Finds the days that a run must recompute: those with a new stamp, those that the counters make suspect, and the next
 * stretch of the rolling audit.
 *
 * @param watch what the next survey starts from
 * @param everything every day is due, since nothing is known about any
 */
record Survey(Watch watch, List<Span> due, boolean everything) {
    /** The least that an audit reads, which costs next to nothing and covers a small source whole. */
    private static final double AUDIT_ROWS = 50_000;

    static Survey take(Rollup rollup, Optional<Watch> last) {
        // The horizon and the counters are read before any row, so that they never vouch for more than was seen.
        Optional<Instant> found = rollup.database().postgres().session(Horizon::find);
        String definition = rollup.fingerprint();
        Optional<Watch> known =
                last.filter(watch -> watch.isFor(rollup) && watch.horizon().isPresent());
        Optional<Instant> horizon = found.or(() -> known.flatMap(Watch::horizon));
        Span all = rollup.days().all();
        return rollup.database().transaction(session -> {
            Counters counters = Counters.read(session, rollup.source(), rollup.spec());
            Instant now = now(session);
            if (known.isEmpty()) {
                return new Survey(new Watch(definition, horizon, counters, all.from(), now), List.of(all), true);
            }
            Watch earlier = known.get();
            Span kept = keptDays(session, rollup);
            List<Span> unstamped = new ArrayList<>(counters.suspects(earlier.counters(), all));
            Optional<Span> audit = rollup.spec()
                    .auditCycle()
                    .map(cycle -> audit(
                            session, rollup, kept, earlier.auditedTo(), share(earlier, now, cycle, counters, kept)));
            audit.ifPresent(unstamped::add);

            List<Span> due = new ArrayList<>(Span.subtract(unstamped, List.of(new Span(all.from(), kept.from()))));
            Instant since = earlier.horizon().orElseThrow().minus(rollup.spec().stampMargin());
            rollup.source()
                    .changedDays(session, since)
                    .forEach(day -> due.add(rollup.days().spanOf(day)));
            Instant auditedTo = audit.map(Span::to).orElse(all.from());
            return new Survey(new Watch(definition, horizon, counters, auditedTo, now), due, false);
        });
    }

    static Instant now(Session session) {
        return session.list("SELECT statement_timestamp()", row -> row.getObject(1, OffsetDateTime.class))
                .getFirst()
                .toInstant();
    }

    /** The days that the source still has whole. */
    private static Span keptDays(Session session, Rollup rollup) {
        Days days = rollup.days();
        return rollup.spec()
                .sourceKeeps()
                .span()
                .flatMap(keeps -> session.list(
                                "SELECT extract(epoch FROM "
                                        + rollup.source().day().keyOfPast(keeps) + ")",
                                row -> days.read(row, 1))
                        .getFirst())
                .map(expired -> new Span(days.next(expired), days.all().to()))
                .orElse(days.all());
    }

    /** How much of the days to audit now, so that all are seen once in a cycle however often the job runs. */
    private static double share(Watch earlier, Instant now, Duration cycle, Counters counters, Span kept) {
        return Math.max(
                (double) Duration.between(earlier.at(), now).toMillis() / cycle.toMillis(),
                AUDIT_ROWS / Math.max(1, counters.rowsAtMost(List.of(kept))));
    }

    /** The first and the last stretch are open-ended, to find days that have rows and no totals. */
    private static Span audit(Session session, Rollup rollup, Span kept, Instant position, double share) {
        Optional<Rollup.Extent> stored = share >= 1 ? Optional.empty() : rollup.storedExtent(session, kept);
        if (stored.isEmpty()) {
            return kept;
        }
        Instant first = stored.get().first();
        Instant last = stored.get().last();
        Instant from = position.isAfter(first) && !position.isAfter(last) ? position : kept.from();
        long seconds = (long) (share * Duration.between(first, last).toSeconds());
        Instant to = rollup.days().next(Comparators.max(from, first).plusSeconds(seconds));
        return new Span(from, to.isAfter(last) ? kept.to() : to);
    }
}

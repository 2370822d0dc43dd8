package io.tidemark.sync;

import com.google.common.collect.Comparators;
import io.tidemark.base.Refusal;
import io.tidemark.postgres.Horizon;
import io.tidemark.postgres.Indexes;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import io.tidemark.run.Step;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.zone.ZoneRules;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The rows of the source whose {@code changed_at} is late enough to be new. The first pass takes every row, so there
 * is no gap to a backfill. Each later one goes back to the oldest transaction that was open at the one before, and
 * by the margin; of those rows it takes the ones whose transactions had not ended then.
 */
final class ChangedAtFeed implements Feed {
    private static final String NOTE = "changed_at";
    private static final Duration MARGIN = Duration.ofHours(1);
    /** What every run under {@code serve} goes back by, where the whole margin costs too much for that. */
    private static final Duration SHORT_MARGIN = Duration.ofSeconds(10);
    /** Rows carry transaction numbers of 32 bits, which compare only while they are this close. */
    private static final long COMPARABLE = 1_000_000_000;

    private static final String SNAPSHOT =
            "SELECT pg_snapshot_xmax(s)::text::bigint, ARRAY(SELECT pg_snapshot_xip(s)::text::bigint) FROM pg_current_snapshot() s";

    /**
     * A moment of the source.
     *
     * @param horizon as {@link Horizon#find}
     * @param next no transaction from this one on had ended
     * @param running nor had these
     */
    record Mark(Instant horizon, long next, List<Long> running) {
        /** The oldest transaction that has ended between this moment and a later one. */
        long oldestEndedBy(Mark later) {
            return running.stream()
                    .filter(transaction -> !later.running().contains(transaction))
                    .reduce(next, Math::min);
        }
    }

    /**
     * @param subject the tables and column that this is about
     * @param whole the moment of the last pass over the whole margin
     * @param latest that of the last pass
     */
    record Standing(List<String> subject, Mark whole, Mark latest, Duty wholePass) {}

    private final Sync sync;
    private final PgTable source;
    private final PgTable.Column column;
    private final List<String> key;
    private final boolean hasTransactions;
    private @Nullable Mark lastLook;
    private Duty nextLook = Duty.NOW;

    ChangedAtFeed(Session session, Sync sync) {
        this.sync = sync;
        source = sync.mapping().source();
        column = source.requireColumn(sync.spec().changedAt().orElseThrow());
        key = sync.mapping().keyNames();
        if (!column.type().matches("date|timestamp[^\\[]*")) {
            throw new Refusal("changed_at must name a timestamp, and " + column.name() + " is " + column.type());
        }
        Horizon.require(session);
        hasTransactions = Indexes.isStoredHere(session, source);
    }

    @Override
    public Pass begin(Step step) {
        Optional<Standing> standing = standing();
        Instant began = Instant.now();
        Mark now = mark(standing.map(Standing::latest));
        if (standing.isEmpty()) {
            return new Pass(began, key, "", Optional.of(now), true);
        }
        boolean whole = !step.serving() || standing.get().wholePass().hasCome();
        String filter = whole
                ? since(standing.get().whole(), now, margin(), column.nullable())
                : lately(standing.get().latest(), now);
        // A row with no time has no place in an order by time.
        boolean undated = whole
                && column.nullable()
                && !walk(key, filter)
                        .any(PgSql.name(column.name()) + " IS NULL", 1)
                        .isEmpty();
        List<String> order = undated
                ? key
                : Stream.concat(Stream.of(column.name()), key.stream())
                        .distinct()
                        .toList();
        return new Pass(began, order, filter, Optional.of(now), whole);
    }

    @Override
    public Walk walk(Pass pass) {
        return walk(pass.order(), pass.filter());
    }

    private Walk walk(List<String> order, String filter) {
        return new Walk(
                sync.postgres(),
                source.sql(),
                filter.isEmpty() ? sync.spec().scope().condition() : filter,
                order,
                key,
                false);
    }

    @Override
    public synchronized Changes fresh(Pass pass, int most) {
        if (!nextLook.hasCome()) {
            return Changes.NONE;
        }
        Instant began = Instant.now();
        Mark begun = pass.mark().orElseThrow();
        Mark last = lastLook != null && lastLook.next() > begun.next() ? lastLook : begun;
        Mark now = mark(Optional.of(last));
        Changes fresh = walk(key, lately(last, now)).any("true", most);
        lastLook = now;
        nextLook = nextLook.after(began);
        return fresh;
    }

    @Override
    public boolean acknowledge(Step step, Changes changes, SecondLook.Look look) {
        return false;
    }

    @Override
    public void complete(Step step, Pass pass) {
        Mark mark = pass.mark().orElseThrow();
        Optional<Standing> last = standing();
        Optional<Standing> before = last.filter(_ -> !pass.whole());
        // The first pass is long for its size, which says nothing about the cost of the margin.
        Duty next = last.map(
                        it -> pass.whole() ? it.wholePass().after(pass.began()).within(margin()) : it.wholePass())
                .orElse(Duty.NOW);
        step.remember(NOTE, new Standing(subject(), before.map(Standing::whole).orElse(mark), mark, next));
    }

    @Override
    public void restart(Step step) {
        step.forget(sync.job(), NOTE);
    }

    @Override
    public long backlog() {
        Optional<Mark> latest = standing().map(Standing::latest);
        // Without transaction numbers, the rows in a margin cannot be told from new ones.
        Duration margin = hasTransactions ? SHORT_MARGIN : Duration.ZERO;
        return walk(
                        key,
                        latest.map(last -> since(last, mark(latest), margin, false))
                                .orElse(""))
                .count(MOST_COUNTED);
    }

    @Override
    public String describe() {
        return "the column " + column.name()
                + standing()
                        .map(it -> ", from " + it.whole().horizon().minus(margin()))
                        .orElse(", after a first pass over every row");
    }

    @Override
    public List<String> sql() {
        return List.of(walk(key, PgSql.name(column.name()) + " >= {the last horizon, less the margin}")
                .select("{range of rows}"));
    }

    @Override
    public List<String> risks() {
        List<String> missing = sync.postgres().session(session -> Indexes.missing(session, source, column.name()));
        return missing.isEmpty()
                ? List.of()
                : List.of("No index begins with %s, so every run reads the whole table.\n%s"
                        .formatted(column.name(), String.join("\n", missing)));
    }

    private Optional<Standing> standing() {
        return sync.notes()
                .find(sync.job(), NOTE, Standing.class)
                .filter(it -> it.subject().equals(subject()));
    }

    private List<String> subject() {
        return List.of(source.sql(), column.name(), sync.target().name().toString());
    }

    private Duration margin() {
        return sync.spec().margin().orElse(MARGIN);
    }

    private Mark mark(Optional<Mark> last) {
        return sync.postgres().session(session -> {
            Instant horizon =
                    Horizon.find(session).or(() -> last.map(Mark::horizon)).orElse(Instant.EPOCH);
            return session.first(
                            SNAPSHOT,
                            row -> new Mark(horizon, row.getLong(1), List.of((Long[])
                                    row.getArray(2).getArray())))
                    .orElseThrow();
        });
    }

    private String lately(Mark last, Mark now) {
        return since(last, now, Comparators.min(SHORT_MARGIN, margin()), false);
    }

    /** Holds for the rows that were committed between two moments, and stamped no more than the margin too early. */
    private String since(Mark last, Mark now, Duration margin, boolean orUndated) {
        String name = PgSql.name(column.name());
        Instant from = last.horizon().minus(margin);
        // A column with no zone drops the offset of the literal. Where the clocks have changed since, the earlier
        // reading counts.
        ZoneRules zone = sync.definition().zone().getRules();
        ZoneOffset offset = Comparators.min(
                zone.getOffset(from), zone.getOffset(Instant.now()), Comparator.comparing(ZoneOffset::getTotalSeconds));
        String recent = "(%s >= '%s'%s)"
                .formatted(
                        name,
                        DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(from.atOffset(offset)),
                        orUndated ? " OR " + name + " IS NULL" : "");
        long oldest = last.oldestEndedBy(now);
        return hasTransactions && now.next() >= last.next() && now.next() - oldest < COMPARABLE
                ? recent + " AND age(xmin) <= age('" + Integer.toUnsignedString((int) oldest) + "'::xid)"
                : recent;
    }
}

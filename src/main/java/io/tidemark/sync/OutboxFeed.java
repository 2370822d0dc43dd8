package io.tidemark.sync;

import static java.util.stream.Collectors.joining;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.Field;
import io.tidemark.postgres.Indexes;
import io.tidemark.postgres.Indexes.Index;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.transfer.Outbox;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jboss.logging.Logger;

/**
 * The pending events of an outbox. Every pass looks at all of them, so a slow commit is found by the next.
 *
 * <p>No lock is held while an event is sent. What is acknowledged is the version of the event's row that was read, so
 * an event that is written again meanwhile, even with the same values, stays pending. A writer that leaves the event as
 * it is gets a {@link SecondLook}.
 */
final class OutboxFeed implements Feed {
    private static final Logger LOG = Logger.getLogger(OutboxFeed.class);
    private static final String SMALL_TRANSACTIONS = """
            SELECT writer, count(*) FROM (SELECT xmin AS writer%s LIMIT %d) newest
            GROUP BY writer HAVING count(*) <= %d ORDER BY count(*) LIMIT %3$d
            """;
    private static final String NEVER_QUEUED = """
            SELECT place FROM unnest(%s) WITH ORDINALITY wanted (%s, place)
            WHERE NOT EXISTS (SELECT FROM %s event WHERE %s)
            """;
    private static final long NEAR = 10_000;
    private static final long FAR = 5_000_000;

    private record Writer(String transaction, int events) {}

    private final Sync sync;
    private final Outbox outbox;
    private final List<String> order;
    /** Present if a new event can meet an old one of its key. */
    private final Optional<SecondLook> secondLook;
    /** Whether DO NOTHING is a way to queue. It is none where delivered events stay in the way too. */
    private final boolean traceless;
    /** Whether the job file or a trigger says which rows belong in the target. If not, only their events do. */
    private final boolean scoped;

    private final AtomicBoolean warned = new AtomicBoolean();
    private final AtomicReference<Duty> farLook = new AtomicReference<>(Duty.NOW);

    OutboxFeed(Session session, Sync sync, Outbox outbox) {
        this.sync = sync;
        this.outbox = outbox;
        String leading = outbox.keyNames().getFirst();
        List<Index> indexes = Indexes.of(session, outbox.table());
        order = indexes.stream()
                .filter(index -> index.columns().getFirst().equals(leading)
                        || index.columns().stream()
                                .noneMatch(column ->
                                        outbox.table().requireColumn(column).nullable()))
                .min(Comparator.comparing((Index index) -> index.predicate().isEmpty())
                        .thenComparing(index -> !index.columns().getFirst().equals(leading)))
                .map(Index::columns)
                .filter(columns -> !columns.getFirst().equals(leading))
                .orElse(outbox.keyNames());
        OutboxTriggers triggers = OutboxTriggers.of(session, sync.mapping().source(), outbox);
        List<Index> onKey = indexes.stream().filter(outbox::isUniqueByKey).toList();
        secondLook = onKey.stream().findAny().map(_ -> new SecondLook(sync, outbox));
        traceless = outbox.processed().isEmpty()
                || onKey.stream().allMatch(index -> index.predicate().isPresent());
        if (!traceless
                || (secondLook.isPresent() && !sync.target().fields().stream().allMatch(Field::isComparable))) {
            triggers.refuseLazy();
        }
        scoped = sync.spec().where().isPresent() || triggers.queueEveryRow();
        // A privilege that is missing would otherwise show only after the first rows were sent.
        session.execute("EXPLAIN " + acknowledgement("ctid IS NULL"));
    }

    @Override
    public Pass begin(Step step) {
        return new Pass(Instant.now(), order, "", Optional.empty(), true);
    }

    @Override
    public Walk walk(Pass pass) {
        return walk(pass.order());
    }

    private Walk walk(List<String> by) {
        return new Walk(sync.postgres(), outbox.table().sql(), outbox.pending(), by, outbox.keyNames(), true);
    }

    /**
     * A backfill or a bulk update writes many events in one transaction and an application few, so the smallest
     * transactions go first. They are sought at the outbox's end, and as often as that stays cheap, far into it.
     */
    @Override
    public Changes fresh(Pass pass, int most) {
        Instant began = Instant.now();
        boolean far = farLook.get().hasCome();
        long depth = far ? FAR : NEAR;
        Walk walk = walk(pass);
        List<Writer> writers = walk.query(
                SMALL_TRANSACTIONS.formatted(walk.backwards(), depth, Math.min(most, NEAR / 10)),
                row -> new Writer(row.getString(1), row.getInt(2)));
        List<String> chosen = new ArrayList<>();
        int events = 0;
        for (Writer writer : writers) {
            if (events + writer.events() <= most) {
                chosen.add(writer.transaction());
                events += writer.events();
            }
        }
        Changes fresh = chosen.isEmpty()
                ? Changes.NONE
                : walk.last("xmin = ANY ('{" + String.join(",", chosen) + "}'::xid[])", events);
        if (far) {
            farLook.updateAndGet(duty -> duty.after(began));
        }
        return fresh;
    }

    @Override
    public boolean acknowledge(Step step, Changes changes, SecondLook.Look look) {
        if (changes.isEmpty()) {
            return false;
        }
        Supplier<Optional<SecondLook.Debt>> owe = () -> secondLook.map(it -> it.owe(step, changes.keys()));
        Optional<SecondLook.Debt> debt = traceless ? owe.get() : Optional.empty();
        long total = 0;
        for (Receipt.Part part : changes.receipt().parts()) {
            String versions = part.versions();
            // Most rows were never locked, except by the upsert that wrote them.
            long done = acknowledge(versions + " AND (xmax = 0 OR xmax = xmin)");
            if (done < part.rows()) {
                // DO UPDATE ... WHERE leaves a lock and nothing else. One that is still held is not waited for.
                debt = debt.or(owe);
                done += acknowledge("%s AND ctid = ANY (ARRAY(SELECT ctid FROM %s WHERE %s FOR UPDATE SKIP LOCKED))"
                        .formatted(part.table(), outbox.table().sql(), versions));
            }
            total += done;
        }
        debt.ifPresent(it -> secondLook.orElseThrow().pay(step, it, changes.keys(), look));
        return total > 0;
    }

    private long acknowledge(String condition) {
        return sync.postgres().transaction(sync.spec().pace().timeout(), session -> {
            Walk.byIndex(session);
            session.defer(Outbox.GIVE_WAY);
            return session.committing().execute(acknowledgement(condition));
        });
    }

    @Override
    public Optional<Outcome> lookAgain(Step step, SecondLook.Look look) {
        return secondLook.flatMap(it -> it.payArrears(step, look));
    }

    private String acknowledgement(String condition) {
        return outbox.processed()
                        .map(column -> "UPDATE %s SET %s = %s"
                                .formatted(outbox.table().sql(), PgSql.name(column.name()), outbox.mark(true)))
                        .orElse("DELETE FROM " + outbox.table().sql())
                + " WHERE " + condition;
    }

    @Override
    public void complete(Step step, Pass pass) {}

    @Override
    public void restart(Step step) {}

    @Override
    public long backlog() {
        return walk(order).count(MOST_COUNTED);
    }

    @Override
    public String describe() {
        return "the outbox " + outbox.table().sql() + ", whose events are "
                + (outbox.processed().isPresent() ? "marked" : "deleted") + " once delivered";
    }

    @Override
    public List<String> sql() {
        return List.of(
                walk(order).select("{range of events}"),
                acknowledgement("{the versions of the events that were read}"));
    }

    @Override
    public List<String> risks() {
        boolean partial = outbox.processed().isPresent();
        boolean indexed = sync.postgres().session(session -> Indexes.of(session, outbox.table())).stream()
                .anyMatch(index -> index.columns().getFirst().equals(order.getFirst())
                        && index.predicate().isPresent() == partial);
        return indexed
                ? List.of()
                : List.of(
                        "No index lists the pending events in order, so each look may read the whole outbox.\nCREATE INDEX ON %s (%s)%s"
                                .formatted(
                                        outbox.table().sql(),
                                        PgSql.names(outbox.keyNames()),
                                        partial ? " WHERE " + outbox.pending() : ""));
    }

    @Override
    public BitSet unwanted(List<List<String>> keys) {
        BitSet places = new BitSet();
        if (scoped || outbox.processed().isEmpty() || keys.isEmpty()) {
            return places;
        }
        List<Integer> columns = IntStream.range(0, outbox.key().size()).boxed().toList();
        String sql = NEVER_QUEUED.formatted(
                columns.stream().map(i -> SourceKeys.column(keys, i)).collect(joining(", ")),
                columns.stream().map(i -> "c" + i).collect(joining(", ")),
                outbox.table().sql(),
                columns.stream().map(this::sameKey).collect(joining(" AND ")));
        sync.postgres()
                .snapshot(Sync.CHECK_TIMEOUT, session -> session.committing().list(sql, row -> row.getInt(1)))
                .forEach(place -> places.set(place - 1));
        if (!places.isEmpty() && !warned.getAndSet(true)) {
            LOG.warnf(
                    "%s: passing over rows that the target lacks and for which %s holds no event; to check them too, give the sync a where",
                    sync.job(), outbox.table().sql());
        }
        return places;
    }

    /** Any two types compare as texts, but then no index serves. */
    private String sameKey(int place) {
        PgTable.Column theirs = outbox.key().get(place);
        String type = sync.mapping().key().get(place).type();
        return "event.%1$s%2$s = wanted.c%3$d::%4$s%2$s"
                .formatted(PgSql.name(theirs.name()), theirs.type().equals(type) ? "" : "::text", place, type);
    }

    @Override
    public void refuseUnwanted() {
        if (!scoped && outbox.processed().isEmpty()) {
            throw new Refusal(
                    "%s lacks rows, and %s keeps no events that tell whether they belong there; give the sync a where that says which rows do, or where: 'true' for all"
                            .formatted(sync.target().name(), outbox.table().sql()));
        }
    }
}

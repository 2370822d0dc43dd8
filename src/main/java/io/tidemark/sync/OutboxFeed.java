package io.tidemark.sync;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.Block;
import io.tidemark.postgres.Indexes;
import io.tidemark.postgres.Indexes.Index;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import io.tidemark.run.Step;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.Outbox;
import io.tidemark.transfer.RowReader;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The pending events of an outbox. Every pass looks at all of them, so a slow commit is found by the next.
 *
 * <p>No lock is held while an event is sent. What is acknowledged is the version of the event's row that was read, so
 * an event that is written again meanwhile, even with the same values, stays pending.
 */
final class OutboxFeed implements Feed {
    /** The file tells partitions apart, and changes when a table is rewritten and its rows get other places. */
    private static final List<String> RECEIPT = List.of("pg_relation_filenode(tableoid)", "ctid", "xmin");

    private static final String VERSIONS =
            "pg_relation_filenode(tableoid) = %s AND ctid = ANY ('{%s}'::tid[]) AND xmin = ANY ('{%s}'::xid[])";
    /** Shorter than PostgreSQL's usual deadlock_timeout, so that the sync gives way and not the application. */
    private static final String GIVE_WAY = "SET LOCAL lock_timeout = 500";

    private static final String SMALL_TRANSACTIONS = """
            SELECT writer, count(*) FROM (SELECT xmin AS writer%s LIMIT %d) newest
            GROUP BY writer HAVING count(*) <= %d ORDER BY count(*) LIMIT %3$d
            """;
    private static final String NEVER_QUEUED = """
            SELECT 1 FROM %s tidemark_row
            WHERE %s AND NOT EXISTS (SELECT FROM %s tidemark_event WHERE (%s) = (%s)) LIMIT 1
            """;
    private static final long NEAR = 10_000;
    private static final long FAR = 5_000_000;

    private record Writer(String transaction, int events) {}

    private final Sync sync;
    private final Outbox outbox;
    private final List<String> order;
    private volatile Duty farLook = Duty.NOW;

    OutboxFeed(Session session, Sync sync, Outbox outbox) {
        this.sync = sync;
        this.outbox = outbox;
        String leading = outbox.keyNames().getFirst();
        order = Indexes.of(session, outbox.table()).stream()
                .filter(index -> index.columns().getFirst().equals(leading)
                        || index.columns().stream()
                                .noneMatch(column ->
                                        outbox.table().requireColumn(column).nullable()))
                .min(Comparator.comparing((Index index) -> index.predicate().isEmpty())
                        .thenComparing(index -> !index.columns().getFirst().equals(leading)))
                .map(Index::columns)
                .filter(columns -> !columns.getFirst().equals(leading))
                .orElse(outbox.keyNames());
        OutboxTriggers.refuseLazy(session, sync.mapping().source(), outbox);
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
        return new Walk(sync.postgres(), outbox.table().sql(), outbox.pending(), by, outbox.keyNames(), RECEIPT);
    }

    /**
     * A backfill or a bulk update writes many events in one transaction and an application few, so the smallest
     * transactions go first. They are sought at the outbox's end, and as often as that stays cheap, far into it.
     */
    @Override
    public List<Change> fresh(Pass pass, int most) {
        Instant began = Instant.now();
        boolean far = farLook.hasCome();
        long depth = far ? FAR : NEAR;
        Walk walk = walk(pass);
        List<Writer> writers = walk.query(
                SMALL_TRANSACTIONS.formatted(
                        walk.from("true") + walk.orderBy(" DESC"), depth, Math.min(most, NEAR / 10)),
                row -> new Writer(row.getString(1), row.getInt(2)));
        List<String> chosen = new ArrayList<>();
        int events = 0;
        for (Writer writer : writers) {
            if (events + writer.events() <= most) {
                chosen.add(writer.transaction());
                events += writer.events();
            }
        }
        List<Change> fresh = chosen.isEmpty()
                ? List.of()
                : walk.last("xmin = ANY ('{" + String.join(",", chosen) + "}'::xid[])", events);
        if (far) {
            farLook = Duty.after(began);
        }
        return fresh;
    }

    @Override
    public boolean acknowledge(List<Change> changes) {
        Map<String, List<Change>> byFile = changes.stream()
                .collect(Collectors.groupingBy(change -> change.receipt().getFirst()));
        return sync.postgres().transaction(sync.spec().pace().timeout(), session -> {
            session.execute(Walk.BY_INDEX + "; " + GIVE_WAY);
            long total = 0;
            for (Map.Entry<String, List<Change>> file : byFile.entrySet()) {
                String versions = VERSIONS.formatted(
                        file.getKey(),
                        receipts(file.getValue(), 1).collect(Collectors.joining("\",\"", "\"", "\"")),
                        receipts(file.getValue(), 2).distinct().collect(Collectors.joining(",")));
                // Most rows were never locked. The others may be locked still, and are not waited for.
                long done = session.execute(acknowledgement(versions + " AND xmax = 0"));
                if (done < file.getValue().size()) {
                    done += session.execute(acknowledgement(
                            "pg_relation_filenode(tableoid) = %s AND ctid = ANY (ARRAY(SELECT ctid FROM %s WHERE %s FOR UPDATE SKIP LOCKED))"
                                    .formatted(file.getKey(), outbox.table().sql(), versions)));
                }
                total += done;
            }
            return total > 0;
        });
    }

    private static Stream<String> receipts(List<Change> changes, int part) {
        return changes.stream().map(change -> change.receipt().get(part));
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

    /** An application may queue only some rows, and without {@code where} nothing but its events tells which. */
    @Override
    public void refuseUnwanted(Block keys) {
        Mapping mapping = sync.mapping();
        if (sync.spec().where().isPresent()) {
            return;
        }
        String sql = NEVER_QUEUED.formatted(
                mapping.source().sql(),
                new RowReader(mapping).hasKeyOf(keys),
                outbox.table().sql(),
                asTexts("tidemark_event", outbox.key()),
                asTexts("tidemark_row", mapping.key()));
        if (sync.postgres()
                .snapshot(
                        Sync.CHECK_TIMEOUT,
                        session -> !OutboxTriggers.queueEveryRow(session, mapping.source(), outbox)
                                && session.first(sql, _ -> true).isPresent())) {
            throw new Refusal(
                    "%s lacks rows for which %s holds no event, so they may not belong there; give the sync a where that says which rows do, or where: 'true' for all"
                            .formatted(sync.target().name(), outbox.table().sql()));
        }
    }

    private static String asTexts(String table, List<PgTable.Column> columns) {
        return columns.stream()
                .map(column -> table + "." + PgSql.name(column.name()) + "::text")
                .collect(Collectors.joining(", "));
    }
}

package io.tidemark.rebuild;

import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.WriteLog.Write;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * Exchanges the old table and the new, while both are fed.
 *
 * <p>An insert looks up its views' tables one by one, so the exchange can split it: it then writes twice into one table
 * and never into the other. A view that takes no part in the exchange witnesses what the new table should have got.
 */
final class Swap {
    private final Site site;
    private final Blueprint blueprint;
    private final Workshop workshop;
    private final ClickHouse clickHouse;
    private final Attempt attempt;

    Swap(Site site, Attempt attempt) {
        this.site = site;
        this.blueprint = site.blueprint();
        this.workshop = site.workshop();
        this.clickHouse = site.clickHouse();
        this.attempt = attempt;
    }

    /** The UUID of the table that the view feeds now. An exchange is its own inverse, so only this tells if it happened. */
    static String liveUuid(ClickHouse clickHouse, TableName view) {
        return ChTable.require(clickHouse, Survey.targetOf(Survey.view(clickHouse, view)))
                .uuid();
    }

    /** Returns false if someone else has replaced or altered the old table meanwhile. */
    boolean exchange() {
        TableName view = blueprint.view().name();
        if (liveUuid(clickHouse, view).equals(attempt.oldUuid())
                && blueprint.current().table().equals(attempt.was().table())) {
            prepare(view);
            // A successor drops these two before it looks, which makes the statement fail at its first pair.
            List<TableName> guards = List.of(workshop.scratch(), workshop.scratch());
            guards.forEach(guard -> workshop.create(guard, "(x UInt8) ENGINE = Null"));
            site.step().save();
            boolean inner = blueprint.hasInnerTable();
            clickHouse.execute(Workshop.unchecked(workshop.statement("EXCHANGE TABLES %s AND %s, %s AND %s"
                    .formatted(
                            guards.getFirst().sql(),
                            guards.getLast().sql(),
                            (inner ? view : blueprint.old().name()).sql(),
                            (inner ? attempt.shadowView(blueprint) : attempt.shadow()).sql()))));
        }
        return liveUuid(clickHouse, view).equals(attempt.newUuid());
    }

    private void prepare(TableName view) {
        if (!blueprint.target().isIdempotent()) {
            workshop.create(attempt.witness(), blueprint.wanted().table());
            site.feed(attempt.witness());
        }
        site.inserts().await();
        String select = Survey.selectOf(clickHouse, attempt.shadowView(blueprint));
        if (blueprint.changesSelect()
                && !blueprint.hasInnerTable()
                && !select.equals(Survey.selectOf(clickHouse, view))) {
            site.step().save();
            clickHouse.execute(workshop.statement("ALTER TABLE " + view.sql() + " MODIFY QUERY " + select)
                    .with("allow_materialized_view_with_bad_select", 1));
            Inserts.awaitStarting(clickHouse);
        }
    }

    /**
     * Replays what a Replacing table may have missed. For any other, returns the partitions that a split insert has
     * left wrong, if there was one; the set is empty if the server has lost the logs that would tell.
     */
    Optional<Set<String>> damage(long since) {
        if (blueprint.target().isIdempotent()) {
            new Replay(site, attempt).settle(since);
            return Optional.empty();
        }
        if (Inserts.serverRestartedSince(clickHouse, since)) {
            return Optional.of(Set.of());
        }
        site.inserts().await();
        long ended = site.inserts().await();
        String witness = ChTable.require(clickHouse, attempt.witness()).uuid();
        Set<String> partitions = split(
                WriteLog.since(clickHouse, since, attempt.oldUuid(), attempt.newUuid(), witness),
                attempt,
                witness,
                ended);
        return partitions.isEmpty() ? Optional.empty() : Optional.of(partitions);
    }

    /** Looks only at inserts that had written by a time, as later ones may be unfinished. */
    static Set<String> split(List<Write> writes, Attempt attempt, String witness, long ended) {
        Set<String> partitions = new TreeSet<>();
        for (List<Write> insert :
                writes.stream().collect(Collectors.groupingBy(Write::statement)).values()) {
            List<Write> expected = insert.stream()
                    .filter(write -> write.table().equals(witness))
                    .toList();
            long got = rows(insert, attempt.newUuid());
            boolean doubled = rows(insert, attempt.oldUuid()) == 0 && got > rows(insert, witness);
            if ((got == 0 || doubled) && expected.stream().anyMatch(write -> write.time() <= ended)) {
                expected.forEach(write -> partitions.add(write.partitionId()));
            }
        }
        return partitions;
    }

    private static long rows(List<Write> insert, String table) {
        return insert.stream()
                .filter(write -> write.table().equals(table))
                .mapToLong(Write::rows)
                .sum();
    }
}

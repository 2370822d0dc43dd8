package io.tidemark.rebuild;

import io.tidemark.base.Fault;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ChTable.Column;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Target.Engine;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Puts live rows back on top, in a table where the last row of a key wins and the history arrived after them.
 *
 * <p>A writer may change a key just as it is replayed, and so be overwritten in turn. Each round therefore replays
 * those keys of the round before that have changed since, until there are none. A key that is written after a round has
 * ended needs no help in a Replacing table; in a Collapsing one, each key needs one round in which it is left alone.
 */
final class Replay {
    private static final String ARRIVED = "_tidemark_arrived";
    private static final int MOST_ROUNDS = 100;

    private final Site site;
    private final Blueprint blueprint;
    private final Workshop workshop;
    private final TableName latest;

    private final TableName into;
    private final String key;

    Replay(Site site, Attempt attempt) {
        this.site = site;
        this.blueprint = site.blueprint();
        this.workshop = site.workshop();
        this.latest = attempt.latest();

        this.into = site.locate(attempt.newUuid());
        this.key = blueprint.target().keyHash();
    }

    /** The definition of {@link Attempt#latest}. */
    static String latestTable(Blueprint blueprint) {
        ChTable table = blueprint.target().table();
        String columns = table.columns().stream()
                .map(column -> String.join(
                        " ",
                        ChSql.name(column.name()),
                        column.type(),
                        column.defaultKind(),
                        column.defaultExpression()))
                .collect(Collectors.joining(", "));
        return """
                (%s, %s DateTime64(6) MATERIALIZED now64(6)) ENGINE = ReplacingMergeTree(%s)
                PARTITION BY %s ORDER BY (%s)
                SETTINGS allow_nullable_key = 1, parts_to_delay_insert = 100000, parts_to_throw_insert = 100000
                """.formatted(
                        columns,
                        ARRIVED,
                        version(blueprint)
                                .filter(name -> isFromRow(blueprint, name))
                                .map(ChSql::name)
                                .orElse(""),
                        table.partitionKey().isEmpty() ? "tuple()" : table.partitionKey(),
                        table.sortingKey());
    }

    /** @param since the server's time, in microseconds, before which no row needs replaying */
    void settle(long since) {
        boolean collapses = blueprint.target().engine() == Engine.COLLAPSING;
        String candidates = "1";
        for (int round = 0; round < MOST_ROUNDS; round++) {
            site.inserts().await();
            long mark = site.inserts().await();
            if (site.parts(latest).all().isEmpty()) {
                return;
            }
            TableName rows = workshop.scratch();
            workshop.create(rows, latestTable(blueprint));
            String names = Target.namesOf(columns());
            long found = site.clickHouse()
                    .execute(workshop.insert("INSERT INTO %s (%s) SELECT %2$s FROM %s FINAL WHERE %s AND %s AND %s"
                                    .formatted(
                                            rows.sql(),
                                            names,
                                            latest.sql(),
                                            after(since),
                                            collapses ? "1" : "NOT " + after(mark),
                                            candidates))
                            .with("do_not_merge_across_partitions_select_final", 1)
                            .with("optimize_move_to_prewhere_if_final", 0));
            if (found == 0) {
                return;
            }
            site.step().save();
            if (collapses) {
                restate(rows);
            } else {
                replace(rows);
            }
            since = mark;
            candidates = "%1$s IN (SELECT %1$s FROM %2$s WHERE %1$s IN (SELECT %1$s FROM %3$s WHERE %4$s))"
                    .formatted(key, rows.sql(), latest.sql(), after(mark));
        }
        throw Fault.lasting("some keys were written again in each of " + MOST_ROUNDS + " tries to put them in order:"
                + " rebuild when they are quieter, or give the target an engine with a version");
    }

    /** A version that comes from the clock is newer in the history, so a replayed row takes the newest. */
    private void replace(TableName rows) {
        Optional<String> clock = version(blueprint).filter(name -> !isFromRow(blueprint, name));
        insert(rows, clock, "(SELECT max(%s) FROM %s)".formatted(ChSql.name(clock.orElse("")), into.sql()), "1");
    }

    /**
     * A state that follows its cancellation never collapses, and two states in a row spoil the sum of signs. So all rows
     * of these keys are deleted, and their states are written once.
     */
    private void restate(TableName rows) {
        // A dead owner's mutation reads a table that is gone by now, and would block ours.
        workshop.run("KILL MUTATION WHERE " + Parts.in(into));
        String place = "(_partition_id, " + blueprint.target().keyText() + ")";
        site.clickHouse()
                .execute(workshop.statement("ALTER TABLE %s DELETE WHERE %s IN (SELECT %2$s FROM %s)"
                                .formatted(into.sql(), place, rows.sql()))
                        .with("mutations_sync", 1));
        insert(
                rows,
                Optional.empty(),
                "",
                ChSql.name(blueprint.target().arguments().getFirst()) + " > 0");
    }

    private void insert(TableName rows, Optional<String> replaced, String replacement, String filter) {
        String values = columns().stream()
                .map(column -> replaced.equals(Optional.of(column.name())) ? replacement : ChSql.name(column.name()))
                .collect(Collectors.joining(", "));
        site.clickHouse()
                .execute(workshop.insert("INSERT INTO %s (%s) SELECT %s FROM %s WHERE %s"
                                .formatted(into.sql(), Target.namesOf(columns()), values, rows.sql(), filter))
                        .with("max_insert_threads", 1)
                        .with("optimize_on_insert", 0));
    }

    private List<Column> columns() {
        return blueprint.target().table().columns().stream()
                .filter(column -> column.insertable() && !column.defaultKind().equals("EPHEMERAL"))
                .toList();
    }

    private static Optional<String> version(Blueprint blueprint) {
        return blueprint.target().arguments().stream()
                .findFirst()
                .filter(_ -> blueprint.target().isIdempotent());
    }

    private static boolean isFromRow(Blueprint blueprint, String column) {
        return blueprint.output(column).filter(output -> !output.unstable()).isPresent();
    }

    private static String after(long time) {
        return "(" + ARRIVED + " > fromUnixTimestamp64Micro(toInt64(" + time + ")))";
    }
}

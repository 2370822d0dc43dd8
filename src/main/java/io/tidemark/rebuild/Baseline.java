package io.tidemark.rebuild;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Target.Engine;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;

/**
 * A copy of a view's table, and one of the source's rows that it has seen. With the rows that the source has gained
 * since, it gives what that table would hold now.
 *
 * @param rows in the snapshot, which may lose some to merges once the server has restarted
 * @param time of the snapshot, in microseconds
 */
record Baseline(TableName table, TableName snapshot, String sourceUuid, long rows, long time) {
    record Fingerprint(String name, String hash) {}

    private static final String SURPLUS = """
            INSERT INTO %s (%s) SELECT untuple(_row)
            FROM (SELECT any(_values) AS _row, sum(_sign) AS _surplus, maxIf(_place, _sign > 0) AS _arrival
                  FROM (%s) GROUP BY sipHash128(formatRow('RowBinary', _values)) HAVING _surplus > 0)
            ARRAY JOIN range(toUInt64(_surplus)) AS _copy %s
            """;

    static Baseline of(Attempt attempt, TableName table, TableName snapshot) {
        return new Baseline(table, snapshot, attempt.sourceUuid(), attempt.rows(), attempt.began());
    }

    List<TableName> tables() {
        return List.of(table, snapshot);
    }

    /**
     * Starts an attempt's history with the table, and puts the rows that its snapshot has gained into {@link
     * Attempt#arrived}. Returns false if they cannot be told, because rows have also been changed or removed.
     */
    boolean restore(Site site, Attempt attempt) {
        ChTable source = site.blueprint().source();
        if (!source.uuid().equals(sourceUuid)
                || ChTable.find(site.clickHouse(), table).isEmpty()
                || ChTable.find(site.clickHouse(), snapshot)
                        .filter(copy -> copy.rows() == rows && copy.columns().equals(source.columns()))
                        .isEmpty()) {
            return false;
        }
        String stored = Target.namesOf(source.columns().stream()
                .filter(column -> !column.defaultKind().matches("ALIAS|EPHEMERAL"))
                .toList());
        Function<String, String> sides = changedParts(site, attempt.snapshot());
        site.workshop().createStill(attempt.arrived(), Design.tableOf(source.createQuery()));
        site.clickHouse()
                .execute(site.spec()
                        .bounded(site.workshop()
                                .insert(SURPLUS.formatted(
                                        attempt.arrived().sql(),
                                        stored,
                                        sides.apply("tuple(" + stored
                                                + ") AS _values, (_block_number, _part_offset) AS _place"),
                                        site.blueprint().target().isOrdered() ? "ORDER BY _arrival" : "")))
                        .with("max_threads", 2)
                        .with("max_insert_threads", 1)
                        .with("optimize_on_insert", 0)
                        .with("insert_allow_materialized_columns", 1));
        long growth = site.number("SELECT sum(_sign) FROM (" + sides.apply("1") + ")");
        if (site.parts(attempt.arrived()).rows() != growth && !wereSuperseded(site, sides)) {
            return false;
        }
        site.workshop().link(table, attempt.history());
        return true;
    }

    /** Gives a query for some expressions over the parts that only one snapshot has, signed +1 in the newer. */
    private Function<String, String> changedParts(Site site, TableName newer) {
        ListMultimap<String, String> gone = ArrayListMultimap.create();
        fingerprints(site, snapshot).forEach(part -> gone.put(part.hash(), part.name()));
        List<String> come = new ArrayList<>();
        for (Fingerprint part : fingerprints(site, newer)) {
            if (gone.containsKey(part.hash())) {
                gone.get(part.hash()).removeFirst();
            } else {
                come.add(part.name());
            }
        }
        return expressions ->
                side(expressions, 1, newer, come) + " UNION ALL " + side(expressions, -1, snapshot, gone.values());
    }

    private static String side(String expressions, int sign, TableName table, Collection<String> parts) {
        return "SELECT %s, %d AS _sign FROM %s WHERE _part IN [%s]"
                .formatted(expressions, sign, table.sql(), WriteLog.literals(parts));
    }

    private static List<Fingerprint> fingerprints(Site site, TableName table) {
        return site.list(
                "SELECT name, hash_of_all_files AS hash FROM system.parts WHERE active AND %s ORDER BY min_block_number"
                        .formatted(Parts.in(table)),
                Fingerprint.class);
    }

    /** Whether the rows that are gone have only made way for their newer versions. */
    private boolean wereSuperseded(Site site, Function<String, String> sides) {
        ChTable source = site.blueprint().source();
        String key = new Target(source, Engine.REPLACING).keyHash();
        return source.family().equals("ReplacingMergeTree")
                && site.number("SELECT count() FROM system.mutations WHERE create_time >= %d AND %s"
                                .formatted(time / 1_000_000, Parts.in(source.name())))
                        == 0
                && site.number("SELECT count() FROM (SELECT _key FROM (%s) GROUP BY _key HAVING max(_sign) < 0)"
                                .formatted(sides.apply(key + " AS _key")))
                        == 0;
    }
}

package io.tidemark.rebuild;

import io.tidemark.base.Durations;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Slicer.Slice;
import io.tidemark.run.Plan;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.TreeSet;

/** What a rebuild would do, for {@code plan}. */
record RebuildPlan(ClickHouse clickHouse, RebuildSpec spec, TableName view) {
    private static final String FREE_BYTES = """
            SELECT sum(unreserved_space) FROM system.disks WHERE name IN (
                SELECT arrayJoin(disks) FROM system.storage_policies WHERE policy_name IN (
                    SELECT storage_policy FROM system.tables WHERE uuid = %s))
            """;

    Plan describe() {
        Survey survey = new Survey(clickHouse);
        Blueprint blueprint = survey.withDownstream(view, spec.change());
        ChTable source = blueprint.source();
        ChTable old = blueprint.old();
        Slicer slicer = Slicer.choose(clickHouse, blueprint, source.name(), Reading.of(source), "1");
        long size = slicer.rowsPerSlice(blueprint, spec, source.rows(), spec.streams(clickHouse));
        Slice first = slicer.next(clickHouse, source.name(), List.of(), source.rows(), size, 0, 1)
                .getFirst();
        long needed =
                blueprint.changesSelect() || old.bytes() == 0 ? Math.max(old.bytes(), source.bytes()) : old.bytes();
        long free = clickHouse.number(FREE_BYTES.formatted(ChSql.literal(old.uuid())));

        SequencedMap<String, String> facts = new LinkedHashMap<>();
        facts.put("view", view.toString());
        facts.put("source", describe(source) + (blueprint.readsFinal() ? ", read as FINAL" : ""));
        facts.put("target", describe(old));
        facts.put(
                "slices",
                first.end().isEmpty()
                        ? "1"
                        : "about %,d, by %s"
                                .formatted(
                                        Math.ceilDiv(source.rows(), Math.max(first.rows(), size)),
                                        String.join(
                                                ", ",
                                                slicer.keys().stream()
                                                        .map(Slicer.Key::sql)
                                                        .toList())));
        facts.put("disk", "about %s needed, %s free".formatted(megabytes(needed), megabytes(free)));
        facts.put(
                "old table",
                spec.keepOldFor().isZero()
                        ? "dropped"
                        : "kept for " + Durations.format(spec.keepOldFor())
                                + ", with hard links to the source's parts");
        if (!blueprint.downstream().isEmpty()) {
            facts.put("then rebuilds", blueprint.downstream().toString());
        }

        List<String> risks = risks(blueprint);
        if (needed * 2 > free) {
            risks.add("The new table and its merges may not fit on the disk.");
        }
        if (!survey.isFedBySource(blueprint)) {
            risks.add("ClickHouse does not list the view as fed by its source, so it may have stopped firing.");
        }
        return new Plan(
                facts,
                List.of(
                        "CREATE TABLE tidemark.shadow " + blueprint.wanted().table(),
                        "CREATE MATERIALIZED VIEW tidemark.shadow_view TO tidemark.shadow AS "
                                + blueprint.wanted().select(),
                        "ALTER TABLE tidemark.snapshot ATTACH PARTITION ALL FROM "
                                + source.name().sql(),
                        "INSERT INTO tidemark.history "
                                + blueprint.select(
                                        new TableName(Workshop.DATABASE, "snapshot"), first.before(), first.after()),
                        blueprint.hasInnerTable()
                                ? "EXCHANGE TABLES " + view.sql() + " AND shadow_view"
                                : "EXCHANGE TABLES " + old.name().sql() + " AND tidemark.shadow"),
                risks);
    }

    private List<String> risks(Blueprint blueprint) {
        List<String> risks = new ArrayList<>();
        ChTable source = blueprint.source();
        if (!blueprint.target().isIdempotent()) {
            risks.add(
                    "If rows arrive during the snapshot, merges of the source and the target may be stopped for a moment.");
        }
        if (blueprint.query().readsOtherData()) {
            risks.add(
                    "The query joins or looks up other data; history is recomputed against that data as it is today.");
        }
        if (blueprint.query().isUnstable()) {
            risks.add("The query depends on the clock or on chance; history is recomputed as of now.");
        }
        if (!Ttl.deadlines(source).isEmpty()) {
            risks.add("The source has a TTL; partitions of the target that it no longer covers stay as they are.");
        }
        SourceLog log = SourceLog.read(clickHouse, source, blueprint.old());
        if (log.replaced() || !log.lost().isEmpty()) {
            risks.add("The source has lost rows (%s); nothing is taken from the partitions that those may have fed."
                    .formatted(
                            log.replaced() ? "it was created anew" : "in " + Review.named(new TreeSet<>(log.lost()))));
        } else if (!log.complete() && source.rows() > 0) {
            risks.add(
                    "part_log does not reach back to the source's first insert, so an older loss of rows can only be inferred.");
        }
        if (blueprint.target().isOrdered() && blueprint.query().isRowWise() && !blueprint.readsFinal()) {
            risks.add("Where rows share a key and a version, the one that is last in the source's sort order wins.");
        }
        blueprint.outputs().stream()
                .filter(output ->
                        blueprint.target().addsUp() && output.groupKey() && !Target.isKey(blueprint.column(output)))
                .forEach(output -> risks.add("The query groups by " + output.name()
                        + ", which is missing from the target's sort key, so merges mix its groups."));
        return risks;
    }

    private static String describe(ChTable table) {
        return "%s (%s, %,d rows)".formatted(table.name(), table.engine(), table.rows());
    }

    private static String megabytes(long bytes) {
        return "%,d MB".formatted(Math.ceilDiv(bytes, 1_000_000));
    }
}

package io.tidemark.rebuild;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable.Column;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Target.Engine;
import io.tidemark.rebuild.ViewQuery.Output;
import io.tidemark.run.Verdict;
import io.tidemark.run.Verdict.Difference;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Compares the old target with the recomputed history. Both end at the cut, so writers do not disturb it. */
final class Comparison {
    /** The keys that differ in one partition. */
    record Drift(String partitionId, long missing, long stray, long changed, List<Difference> examples) {
        long keys() {
            return missing + stray + changed;
        }

        /** Where the source has lost rows, only what the target lacks is certainly wrong. */
        Drift onlyMissing() {
            return new Drift(
                    partitionId,
                    missing,
                    0,
                    0,
                    examples.stream()
                            .filter(example -> example.type() == Verdict.Type.MISSING)
                            .toList());
        }
    }

    record Result(long compared, List<Drift> drifts) {}

    record Checksum(String partitionId, long rows, boolean same) {}

    /** The rows of the old target, and how many of them the history lacks. */
    record Loss(long rows, long removed) {}

    /**
     * @param value a whole number to sum over a key's rows, or with a tolerance an array of floats
     * @param tolerance relative, or 0
     */
    private record Measure(String column, String value, double tolerance) {}

    private static final String CHECKSUMS = """
            SELECT _partition AS partition_id, countIf(_new) AS rows,
                   sumIf(_hash, _new) = sumIf(_hash, NOT _new) AS same
            FROM (SELECT *, cityHash64(_key%s) AS _hash FROM (%s)) GROUP BY _partition ORDER BY _partition
            """;
    private static final String DRIFTS = """
            SELECT _partition AS partition_id, countIf(type = 'missing') AS missing, countIf(type = 'stray') AS stray,
                   countIf(type = 'changed') AS changed,
                   groupArray(%d)((type, concat('partition ', _partition, ', key ', _key), if(type = 'changed', columns, []))
                       ::Tuple(type String, key String, columns Array(String))) AS examples
            FROM (SELECT _partition, _key, %s(NOT _new) AS had, %2$s(_new) AS has,
                         arrayFilter(name -> name != '', [''%s]) AS columns,
                         multiIf(had < has, 'missing', had > has, 'stray', 'changed') AS type
                  FROM (%s) GROUP BY _partition, _key HAVING had != has OR notEmpty(columns))
            GROUP BY _partition ORDER BY _partition
            """;
    private static final String CLOSE = """
            arrayAll(pair -> pair.1 = pair.2 OR (isNaN(pair.1) AND isNaN(pair.2))
                             OR abs(pair.1 - pair.2) <= %2$s * greatest(abs(pair.1), abs(pair.2), 1),
                     arrayFilter(pair -> pair.1 IS NOT NULL AND pair.2 IS NOT NULL,
                                 arrayZipUnaligned(sumForEachIf(%1$s, _new), sumForEachIf(%1$s, NOT _new))))
            """;
    /** Counts distinct keys exactly up to a few thousand, and to 0.2% beyond. */
    private static final String KEYS = """
            SELECT countIf(NOT _new) AS old_rows, countIf(_new) AS new_rows,
                   uniqCombined64If(18)(_key, NOT _new) AS old_keys, uniqCombined64If(18)(_key, _new) AS new_keys,
                   uniqCombined64(18)(_key) AS all_keys
            FROM (%s)
            """;

    private static final String DWINDLED =
            "SELECT _partition FROM (%s) GROUP BY _partition HAVING uniqHLL12If(_key, _new) * 2 < uniqHLL12If(_key, NOT _new)%s";

    private static final String ARBITRARY =
            "(any|first_value|last_value|topK|approx_top|groupArray(Sample|Last|Moving)|histogram).*";
    private static final String SAMPLED = "(quantiles?|median)(If)?";
    private static final String SKETCHED = "(quantiles?|median)(TDigest|GK).*";
    /** A reservoir state of this many bytes still holds every value. */
    private static final int WHOLE_SAMPLE_BYTES = 8192;

    private final Site site;
    private final Attempt attempt;
    private final Blueprint blueprint;
    private final Target target;

    Comparison(Site site, Attempt attempt) {
        this.site = site;
        this.attempt = attempt;
        this.blueprint = site.blueprint();
        this.target = blueprint.target();
    }

    /** Compares by checksum, and key by key only where that differs. */
    Result compare(Collection<String> partitions) {
        if (partitions.isEmpty()) {
            return new Result(0, List.of());
        }
        expire();
        List<Measure> measures = measures();
        String values = each(measures, i -> measures.get(i).value() + " AS _value" + i);
        boolean merged = target.engine() != Engine.PLAIN;
        List<Checksum> checksums = site.list(
                CHECKSUMS.formatted(
                        each(measures, i -> "_value" + i), bothSides(target.keyHash(), values, merged, partitions)),
                Checksum.class);
        List<String> unequal = checksums.stream()
                .filter(checksum -> !checksum.same())
                .map(Checksum::partitionId)
                .toList();
        String changedColumns = each(
                measures,
                i -> "if(%s, '', %s)"
                        .formatted(
                                measures.get(i).tolerance() == 0
                                        ? "sumIf(%1$s, _new) = sumIf(%1$s, NOT _new)".formatted("_value" + i)
                                        : CLOSE.formatted(
                                                "_value" + i, measures.get(i).tolerance()),
                                ChSql.literal(measures.get(i).column())));
        return new Result(
                checksums.stream().mapToLong(Checksum::rows).sum(),
                unequal.isEmpty()
                        ? List.of()
                        : site.list(
                                DRIFTS.formatted(
                                        Verdict.LISTED,
                                        holdsPartialGroups() ? "max" : "sum",
                                        changedColumns,
                                        bothSides(target.keyText(), values, merged, unequal)),
                                Drift.class));
    }

    /** Those of the partitions from which the history might take a key, or in which it might alter a value. */
    Set<String> atStake(Set<String> partitions) {
        return partitions.isEmpty() || isBlind()
                ? partitions
                : compare(partitions).drifts().stream()
                        .filter(this::isAtStake)
                        .map(Drift::partitionId)
                        .collect(Collectors.toSet());
    }

    boolean isAtStake(Drift drift) {
        return drift.stray() + drift.changed() > 0 || isBlind();
    }

    /** Those of the partitions in which the history has under half of the keys, or under a tenth of a total. */
    Set<String> dwindled(Set<String> partitions) {
        if (partitions.isEmpty()) {
            return Set.of();
        }
        List<String> totals = blueprint.outputs().stream()
                .filter(output -> target.mergeFunction(blueprint.column(output))
                        .or(output::aggregate)
                        .filter(function -> function.matches("(sum|count)(If)?"))
                        .isPresent())
                .map(output -> valueOf(blueprint.column(output)))
                .toList();
        String rows =
                bothSides(target.keyHash(), each(totals, i -> totals.get(i) + " AS _value" + i), false, partitions);
        String fallen = IntStream.range(0, totals.size())
                .mapToObj(" OR abs(sumIf(_value%1$d, _new)) * 10 < abs(sumIf(_value%1$d, NOT _new))"::formatted)
                .collect(Collectors.joining());
        return site.list(DWINDLED.formatted(rows, fallen), JsonNode.class).stream()
                .map(row -> row.path("_partition").asText())
                .collect(Collectors.toSet());
    }

    /** Whether a column gathers many rows into a value that cannot be compared. */
    private boolean isBlind() {
        return blueprint.outputs().stream()
                .filter(output -> !output.unstable())
                .filter(output -> target.mergeFunction(blueprint.column(output)).isPresent()
                        || (output.aggregated() && !Target.isKey(blueprint.column(output))))
                .anyMatch(output ->
                        functionOf(output).matches(SAMPLED) || measure(output).isEmpty());
    }

    /** What replacing these partitions would remove. Under a new definition keys mean something else, so only their number counts. */
    Loss loss(Collection<String> partitions) {
        long rows = site.parts(attempt.before()).rows();
        if (blueprint.changesTable()) {
            long before = distinctRows(Target.of(blueprint.old()), attempt.before());
            return new Loss(before, before - distinctRows(target, attempt.history()));
        }
        if (partitions.isEmpty() || rows == 0) {
            return new Loss(rows, 0);
        }
        JsonNode counts = site.list(
                        KEYS.formatted(bothSides(target.keyHash(), "", cancelsRows(target), partitions)),
                        JsonNode.class)
                .getFirst();
        long oldRows = counts.path("old_rows").asLong();
        long oldKeys = counts.path("old_keys").asLong();
        long gone =
                (blueprint.changesSelect() ? oldKeys : counts.path("all_keys").asLong())
                        - counts.path("new_keys").asLong();
        return target.engine() == Engine.PLAIN && !holdsPartialGroups()
                ? new Loss(
                        rows, Math.max(gone, oldRows - counts.path("new_rows").asLong()))
                : new Loss(rows - oldRows + oldKeys, gone);
    }

    private long distinctRows(Target shape, TableName table) {
        boolean everyRow = shape.engine() == Engine.PLAIN && blueprint.query().isRowWise();
        return site.number("SELECT %s FROM %s %s"
                .formatted(
                        everyRow ? "count()" : "uniqCombined64(18)(" + shape.keyHash() + ")",
                        table.sql(),
                        cancelsRows(shape) ? "FINAL" : ""));
    }

    private static boolean cancelsRows(Target shape) {
        return shape.table().family().contains("Collapsing");
    }

    /** A plain table under a GROUP BY holds a row for each group of each insert, so only its sums can be compared. */
    private boolean holdsPartialGroups() {
        return target.engine() == Engine.PLAIN && !blueprint.query().isRowWise();
    }

    /** The target's own TTL may have been applied on one side only. */
    private void expire() {
        if (Ttl.isOn(target.table())) {
            for (TableName table : List.of(attempt.before(), attempt.history())) {
                site.workshop().run("SYSTEM START MERGES " + table.sql());
                site.workshop().run("ALTER TABLE " + table.sql() + " MATERIALIZE TTL SETTINGS mutations_sync = 1");
            }
        }
    }

    /** A Replacing target's cut is not sharp, so keys that were written since are left out. */
    private String bothSides(String key, String values, boolean merged, Collection<String> partitions) {
        String settled = target.isIdempotent() && site.parts(attempt.latest()).rows() > 0
                ? " AND %1$s NOT IN (SELECT %1$s FROM %2$s)"
                        .formatted(target.keyHash(), attempt.latest().sql())
                : "";
        return Stream.of(attempt.before(), attempt.history())
                .map(table ->
                        "SELECT %s AS _new, _partition_id AS _partition, %s AS _key%s FROM %s %s WHERE _partition_id IN (%s)%s"
                                .formatted(
                                        table.equals(attempt.history()),
                                        key,
                                        values,
                                        table.sql(),
                                        merged ? "FINAL" : "",
                                        WriteLog.literals(partitions),
                                        settled))
                .collect(Collectors.joining(" UNION ALL "));
    }

    private List<Measure> measures() {
        return blueprint.outputs().stream()
                .filter(output -> !output.unstable())
                .flatMap(output -> measure(output).stream())
                .toList();
    }

    /** Empty for a column whose value depends on the order or the blocks in which rows arrived. */
    private Optional<Measure> measure(Output output) {
        Column column = blueprint.column(output);
        String name = ChSql.name(column.name());
        String function = functionOf(output);
        boolean state = column.type().startsWith("AggregateFunction");
        boolean arbitrary = target.addsUp()
                ? target.mergeFunction(column).isEmpty() || (output.aggregated() && !blueprint.mergesExactly(output))
                : holdsPartialGroups() && (state || !function.matches("(sum|count)(If)?"));
        if (arbitrary || function.matches(ARBITRARY) || function.matches(SKETCHED)) {
            return Optional.empty();
        }
        String value = valueOf(column);
        String type = Survey.describe(
                        site.clickHouse(),
                        "SELECT " + value + " AS value FROM "
                                + attempt.history().sql())
                .getOrDefault("value", "")
                .replaceFirst("^SimpleAggregateFunction\\(\\w+, (.*)\\)$", "$1");
        boolean summed = target.addsUp() || output.aggregated();
        if (summed && type.matches("(Array\\(|Nullable\\()?Float\\d+\\)?")) {
            String floats = "arrayMap(x -> toFloat64(ifNull(x, nan)), %s)"
                    .formatted(type.startsWith("Array") ? sorted(function, value) : "[" + value + "]");
            return Optional.of(new Measure(
                    column.name(),
                    state && function.matches(SAMPLED)
                            ? "if(length(toString(%s)) < %d, %s, [])".formatted(name, WHOLE_SAMPLE_BYTES, floats)
                            : floats,
                    type.contains("Float32") ? 1e-4 : 1e-9));
        }
        if (function.matches(SAMPLED) || (summed && type.contains("Float"))) {
            return Optional.empty();
        }
        if (holdsPartialGroups()) {
            return Optional.of(new Measure(column.name(), "ifNull(" + value + ", 0)", 0));
        }
        String whole = type.startsWith("Array") ? sorted(function, value) : value;
        return Optional.of(new Measure(
                column.name(),
                "cityHash64(" + (Target.hashes(type) ? whole : "toString(tuple(" + whole + "))") + ")",
                0));
    }

    private String functionOf(Output output) {
        return Target.stateFunction(blueprint.column(output))
                .or(output::aggregate)
                .orElse("");
    }

    private static String valueOf(Column column) {
        String name = ChSql.name(column.name());
        return column.type().startsWith("AggregateFunction") ? "finalizeAggregation(" + name + ")" : name;
    }

    private static String sorted(String function, String array) {
        return function.startsWith("group") ? "arraySort(" + array + ")" : array;
    }

    private static String each(List<?> items, IntFunction<String> expression) {
        return IntStream.range(0, items.size())
                .mapToObj(i -> ", " + expression.apply(i))
                .collect(Collectors.joining());
    }
}

package io.tidemark.rebuild;

import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable.Column;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Survey.Described;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Cuts the work on a snapshot into slices that never part rows which the query must see together.
 *
 * @param wanted a filter on the query's output that all slices share
 */
record Slicer(Method method, List<Key> keys, Reading reading, String wanted) {
    enum Method {
        /** Ranges of the source's key, for a query whose results over parts of the source add up. */
        SOURCE,
        /** Ranges of output columns. Right for any query, and quick where ClickHouse pushes them down to the index. */
        OUTPUT,
        /** The whole source at once, and shares of its groups if that takes too much memory. */
        GROUPS
    }

    /**
     * @param sql the expression in the table or the output
     * @param indexSql the same in {@code mergeTreeIndex}
     */
    record Key(String sql, String indexSql, String type) {}

    /**
     * @param before the filter on the source
     * @param after the filter on the query's output
     * @param end where the next slice starts; empty after the last
     */
    record Slice(String before, String after, long rows, List<String> end) {}

    record Bound(List<String> key, long before) {}

    record Estimate(String table, long rows) {}

    static final Slicer NONE = new Slicer(Method.GROUPS, List.of(), Reading.RAW, "1");
    static final int MOST_HALVINGS = 10;

    private static final long SMALL_SLICE = 250_000;
    private static final long LARGE_SLICE = 10_000_000;
    private static final int SHARES = 1 << MOST_HALVINGS;
    private static final int INDEX_COLUMNS_BEFORE_KEY = 3;
    private static final String ORDERED_TYPE =
            "(LowCardinality\\()?(U?Int|Date|String|FixedString|UUID|Enum|Decimal|IPv).*";
    private static final List<Key> PLACE_IN_PART = List.of(
            new Key("_part", "part_name", "String"),
            new Key(
                    "_part_offset",
                    "sum(rows_in_granule) OVER (PARTITION BY part_name ORDER BY mark_number) - rows_in_granule",
                    "UInt64"));

    /** Bounds travel as text, so they are put in order after that journey, which a repeated hour does not survive. */
    private static final String BOUNDS = """
            SELECT [%3$s] AS key, before
            FROM (SELECT *, sum(weight) OVER (ORDER BY %2$s) - weight AS before
                  FROM (SELECT %2$s, sum(_weight) AS weight
                        FROM (SELECT %1$s, rows_in_granule AS _weight FROM %4$s)
                        WHERE %5$s GROUP BY %2$s))
            WHERE before >= %6$d ORDER BY %2$s LIMIT 1 BY intDiv(before, %6$d) LIMIT %7$d
            """;

    static Slicer choose(ClickHouse clickHouse, Blueprint blueprint, TableName table, Reading reading, String wanted) {
        List<Key> keys = clickHouse.list("DESCRIBE " + index(table), Described.class).stream()
                .skip(INDEX_COLUMNS_BEFORE_KEY)
                .takeWhile(column ->
                        column.type().matches(ORDERED_TYPE) && !column.type().contains("Nullable"))
                .takeWhile(column ->
                        blueprint.source().column(column.name()).isPresent() || isPlainCall(blueprint, column.name()))
                .map(column -> new Key(
                        blueprint.source().column(column.name()).isPresent()
                                ? ChSql.name(column.name())
                                : column.name(),
                        ChSql.name(column.name()),
                        plain(column.type())))
                .toList();
        if (blueprint.query().isRowWise() || blueprint.isAdditive()) {
            boolean anyCut = reading == Reading.RAW && !blueprint.target().isOrdered();
            return new Slicer(Method.SOURCE, keys.isEmpty() && anyCut ? PLACE_IN_PART : keys, reading, wanted);
        }
        var types = Survey.describe(clickHouse, blueprint.select(table, "1", "1"));
        List<Key> passed = keys.stream()
                .takeWhile(key -> types.entrySet().stream()
                        .anyMatch(output -> ChSql.name(output.getKey()).equals(key.sql())
                                && plain(output.getValue()).equals(key.type())))
                .toList();
        if (!passed.isEmpty() && reachesIndex(clickHouse, blueprint, table, passed.getFirst())) {
            return new Slicer(Method.OUTPUT, passed, reading, wanted);
        }
        List<Key> groups = blueprint.outputs().stream()
                .filter(output -> output.groupKey() && !output.unstable())
                .map(output -> new Key(ChSql.name(output.name()), "", ""))
                .toList();
        return new Slicer(Method.GROUPS, groups, reading, wanted);
    }

    /**
     * Small slices are quickest, as their hash tables stay in the processor's cache. But where slices divide what the
     * target adds up, each writes its own row for a key; then they are large, and shared evenly among the streams.
     */
    long rowsPerSlice(Blueprint blueprint, RebuildSpec spec, long rows, int streams) {
        List<String> targetKey = blueprint.written().stream()
                .filter(Target::isKey)
                .map(column -> ChSql.name(column.name()))
                .toList();
        boolean dividesSums = method == Method.SOURCE
                && blueprint.target().addsUp()
                && !keys.stream().map(Key::sql).allMatch(targetKey::contains);
        long turns = Math.max(1, Math.ceilDiv(rows, LARGE_SLICE * streams));
        long usual = Math.max(SMALL_SLICE, dividesSums ? Math.ceilDiv(rows, turns * streams) : 0);
        return Math.min(spec.sliceRows().orElse(usual), spec.maxRate().orElse(Long.MAX_VALUE));
    }

    /**
     * Up to {@code count} slices from a start, which is empty at first.
     *
     * @param rowsLeft in the table from the start on
     */
    List<Slice> next(
            ClickHouse clickHouse,
            TableName table,
            List<String> start,
            long rowsLeft,
            long size,
            int halvings,
            int count) {
        if (keys.isEmpty() || (method == Method.GROUPS && halvings == 0)) {
            return List.of(new Slice("1", "1", rowsLeft, List.of()));
        }
        if (method == Method.GROUPS) {
            return List.of(share(start, rowsLeft, halvings));
        }
        IntFunction<String> alias = i -> "_key" + i;
        List<Bound> bounds = new ArrayList<>(clickHouse.list(
                BOUNDS.formatted(
                        each(i -> "CAST(toString(%s), %s) AS %s"
                                .formatted(
                                        keys.get(i).indexSql(),
                                        ChSql.literal(keys.get(i).type()),
                                        alias.apply(i))),
                        each(alias),
                        each(i -> "hex(toString(" + alias.apply(i) + "))"),
                        index(table),
                        start.isEmpty() ? "1" : compare(alias, start, 0, ">", ">="),
                        Math.max(1, size >> halvings),
                        count),
                Bound.class));
        if (bounds.size() < count) {
            bounds.add(new Bound(List.of(), rowsLeft));
        }
        List<Slice> slices = new ArrayList<>();
        Bound from = new Bound(start, 0);
        for (Bound to : bounds) {
            String range = (from.key().isEmpty()
                            ? "1"
                            : compare(i -> keys.get(i).sql(), from.key(), 0, ">", ">="))
                    + " AND "
                    + (to.key().isEmpty() ? "1" : compare(i -> keys.get(i).sql(), to.key(), 0, "<", "<"));
            boolean onSource = method == Method.SOURCE;
            slices.add(
                    new Slice(onSource ? range : "1", onSource ? "1" : range, to.before() - from.before(), to.key()));
            from = to;
        }
        return slices;
    }

    private Slice share(List<String> start, long rowsLeft, int halvings) {
        int from = start.isEmpty() ? 0 : Integer.parseInt(start.getFirst());
        int to = from + (SHARES >> halvings);
        String filter = "cityHash64(toString(tuple(%s))) %% %d BETWEEN %d AND %d"
                .formatted(each(i -> keys.get(i).sql()), SHARES, from, to - 1);
        return new Slice(
                "1",
                filter,
                rowsLeft * (to - from) / (SHARES - from),
                to < SHARES ? List.of(String.valueOf(to)) : List.of());
    }

    /** Compares column by column, because ClickHouse does not use its index to compare tuples. */
    private String compare(IntFunction<String> column, List<String> bound, int i, String strictly, String atLast) {
        String value = literal(keys.get(i), bound.get(i));
        return i == keys.size() - 1
                ? column.apply(i) + " " + atLast + " " + value
                : "(%1$s %2$s %3$s OR (%1$s = %3$s AND %4$s))"
                        .formatted(column.apply(i), strictly, value, compare(column, bound, i + 1, strictly, atLast));
    }

    private String each(IntFunction<String> expression) {
        return IntStream.range(0, keys.size()).mapToObj(expression).collect(Collectors.joining(", "));
    }

    private static boolean reachesIndex(ClickHouse clickHouse, Blueprint blueprint, TableName table, Key key) {
        String lowest = clickHouse
                .texts("SELECT hex(toString(min(%s))) FROM %s".formatted(key.indexSql(), index(table)))
                .getFirst();
        String nothing = blueprint.select(table, "1", key.sql() + " < " + literal(key, lowest));
        long read = clickHouse.list("EXPLAIN ESTIMATE " + nothing, Estimate.class).stream()
                .filter(estimate -> estimate.table().equals(table.table()))
                .mapToLong(Estimate::rows)
                .sum();
        return read * 2 < Parts.of(clickHouse, table).rows();
    }

    /** The index names an expression without quoting the columns in it. */
    private static boolean isPlainCall(Blueprint blueprint, String expression) {
        return expression.contains("(")
                && blueprint.source().columns().stream()
                        .filter(Column::inSortingKey)
                        .allMatch(column -> column.name().matches("[a-zA-Z_]\\w*"));
    }

    private static String literal(Key key, String hex) {
        return "CAST(unhex('" + hex + "'), " + ChSql.literal(key.type()) + ")";
    }

    private static String plain(String type) {
        return type.replaceFirst("^LowCardinality\\((.*)\\)$", "$1");
    }

    private static String index(TableName table) {
        return "mergeTreeIndex(" + ChSql.literal(table.database()) + ", " + ChSql.literal(table.table()) + ")";
    }
}

package io.tidemark.transfer;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.SequencedMap;
import java.util.stream.Collectors;

/** A target that does not exist yet. */
public final class NewTable {
    private static final String VERSION = "_version";
    private static final String DELETED = "_deleted";

    private NewTable() {}

    /**
     * Describes the table as the catalog will, so that it can be planned for. Its {@code createQuery} creates it.
     *
     * @param types by column name
     * @param replacing it keeps one row for each sorting key, and gains a version column and a deletion mark
     */
    public static ChTable propose(
            ClickHouse clickHouse,
            TableName name,
            SequencedMap<String, String> types,
            List<String> sortingKey,
            boolean replacing) {
        List<ChTable.Column> columns = new ArrayList<>();
        types.forEach((column, type) ->
                columns.add(new ChTable.Column(column, type, "", "", sortingKey.contains(column), false)));
        String engine = replication(clickHouse, name) + (replacing ? "ReplacingMergeTree" : "MergeTree");
        String arguments = "";
        if (replacing) {
            if (types.containsKey(VERSION) || types.containsKey(DELETED)) {
                throw new Refusal("the source has a column " + VERSION + " or " + DELETED + ", which a new target needs"
                        + " for itself; create " + name + " first");
            }
            columns.add(new ChTable.Column(VERSION, "DateTime64(6, 'UTC')", "DEFAULT", "now64(6)", false, false));
            columns.add(new ChTable.Column(DELETED, "UInt8", "DEFAULT", "0", false, false));
            arguments = "(" + VERSION + ", " + DELETED + ")";
        }
        boolean nullableKey = columns.stream()
                .anyMatch(column -> column.inSortingKey() && column.type().startsWith("Nullable"));
        String order = ChSql.names(sortingKey);
        String engineFull = engine + arguments + " ORDER BY " + (sortingKey.size() == 1 ? order : "(" + order + ")")
                + (nullableKey ? " SETTINGS allow_nullable_key = 1" : "");
        String sql = columns.stream()
                .map(column -> "    %s %s %s %s"
                        .formatted(
                                ChSql.name(column.name()),
                                column.type(),
                                column.defaultKind(),
                                column.defaultExpression())
                        .stripTrailing())
                .collect(Collectors.joining(
                        ",\n", "CREATE TABLE IF NOT EXISTS " + name.sql() + " (\n", "\n) ENGINE = " + engineFull));
        return new ChTable(name, "", engine, engineFull, order, "", sql, 0, 0, List.of(), columns);
    }

    /** Whether the table is one that {@link #propose} described. */
    public static boolean isProposed(ChTable table) {
        return table.uuid().isEmpty();
    }

    /** Creates the table if it was only proposed. Repeatable. */
    public static void create(ClickHouse clickHouse, ChTable table) {
        if (isProposed(table)) {
            clickHouse.execute(table.createQuery());
        }
    }

    private static String replication(ClickHouse clickHouse, TableName name) {
        String database = ChSql.literal(name.database());
        String engine = clickHouse.texts("SELECT engine FROM system.databases WHERE name = " + database).stream()
                .findFirst()
                .orElseThrow(() -> new Refusal("ClickHouse has no database " + name.database()));
        if (engine.equals("Replicated")) {
            return engine;
        }
        if (clickHouse.number(
                        "SELECT count() FROM system.tables WHERE engine LIKE 'Replicated%' AND database = " + database)
                > 0) {
            throw new Refusal(name + " is missing, and a table created here would exist on one replica only; create it"
                    + " on the cluster first");
        }
        return "";
    }
}

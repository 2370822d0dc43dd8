package io.tidemark.clickhouse;

import io.tidemark.base.Refusal;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A table or view, as ClickHouse's catalog describes it.
 *
 * @param engineFull the engine with its arguments, keys, TTL and settings
 * @param dependents the materialized views that inserts into it feed
 */
public record ChTable(
        TableName name,
        String uuid,
        String engine,
        String engineFull,
        String sortingKey,
        String partitionKey,
        String createQuery,
        long rows,
        long bytes,
        List<TableName> dependents,
        List<Column> columns) {

    /** {@code defaultKind} is empty, DEFAULT, MATERIALIZED, ALIAS or EPHEMERAL. */
    public record Column(
            String name,
            String type,
            String defaultKind,
            String defaultExpression,
            boolean inSortingKey,
            boolean inPartitionKey) {
        public boolean insertable() {
            return !defaultKind.equals("MATERIALIZED") && !defaultKind.equals("ALIAS");
        }
    }

    record Row(
            String uuid,
            String engine,
            String engineFull,
            String sortingKey,
            String partitionKey,
            String createTableQuery,
            long totalRows,
            long totalBytes,
            List<TableName> dependents) {}

    public static Optional<ChTable> find(ClickHouse clickHouse, TableName name) {
        String database = ChSql.literal(name.database());
        String table = ChSql.literal(name.table());
        return clickHouse.list("""
                SELECT uuid, engine, engine_full, sorting_key, partition_key, create_table_query, total_rows, total_bytes,
                       arrayZip(dependencies_database, dependencies_table)::Array(Tuple(database String, table String)) AS dependents
                FROM system.tables WHERE database = %s AND name = %s
                """.formatted(database, table), Row.class).stream()
                .findFirst()
                .map(row -> new ChTable(
                        name,
                        row.uuid(),
                        row.engine(),
                        row.engineFull(),
                        row.sortingKey(),
                        row.partitionKey(),
                        row.createTableQuery(),
                        row.totalRows(),
                        row.totalBytes(),
                        row.dependents(),
                        clickHouse.list("""
                        SELECT name, type, default_kind, default_expression,
                               is_in_sorting_key AS in_sorting_key, is_in_partition_key AS in_partition_key
                        FROM system.columns WHERE database = %s AND table = %s ORDER BY position
                        """.formatted(database, table), Column.class)));
    }

    public static ChTable require(ClickHouse clickHouse, TableName name) {
        return find(clickHouse, name).orElseThrow(() -> new Refusal("ClickHouse has no table or view " + name));
    }

    /** The engine without its Replicated or Shared prefix, such as {@code ReplacingMergeTree}. */
    public String family() {
        return engine.replaceFirst("^(Replicated|Shared)", "");
    }

    public boolean isReplicated() {
        return !family().equals(engine);
    }

    /** Whether rows that differ in this column are never merged: it is a term of the sorting or partition key by itself. */
    public boolean keepsApartBy(String columnName) {
        return Stream.of(sortingKey, partitionKey.replaceFirst("^\\((.*)\\)$", "$1"))
                .flatMap(key -> ChType.parse("Tuple(" + key + ")").arguments().stream())
                .anyMatch(term -> term.equals(columnName) || term.equals(ChSql.name(columnName)));
    }

    public Optional<Column> column(String columnName) {
        return columns.stream()
                .filter(column -> column.name().equals(columnName))
                .findFirst();
    }
}

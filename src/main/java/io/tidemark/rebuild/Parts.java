package io.tidemark.rebuild;

import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A table's active parts at one moment, by partition and then in the order of their arrival. */
record Parts(List<Part> all) {
    /**
     * @param first the number of the first inserted block that it holds; a table numbers its blocks from 1
     * @param earliest of the time in the partition key, in seconds, or 0
     * @param expires whether a TTL deletes or rolls up any of its rows
     */
    record Part(
            String name,
            String partitionId,
            String partition,
            long first,
            long last,
            long rows,
            long earliest,
            boolean expires) {}

    private static final String ACTIVE = """
            SELECT name, partition_id, partition, min_block_number AS first, max_block_number AS last, rows,
                   greatest(toUInt32(min_date) * 86400, toUInt32(min_time)) AS earliest,
                   delete_ttl_info_max > 0 OR notEmpty(group_by_ttl_info.expression)
                       OR notEmpty(rows_where_ttl_info.expression) AS expires
            FROM system.parts WHERE %s AND active AND rows > 0 ORDER BY partition_id, first
            """;
    private static final Pattern OWN_LIMIT = Pattern.compile("\\bparts_to_(?:delay|throw)_insert = (\\d+)");

    static Parts of(ClickHouse clickHouse, TableName table) {
        return new Parts(clickHouse.list(ACTIVE.formatted(in(table)), Part.class));
    }

    /** The condition for a table's rows in {@code system.parts} and its like. */
    static String in(TableName table) {
        return "database = " + ChSql.literal(table.database()) + " AND table = " + ChSql.literal(table.table());
    }

    /** The number of parts in one partition from which the table slows or refuses inserts. */
    static long limit(ClickHouse clickHouse, ChTable table) {
        long limit = clickHouse.number("SELECT min(toUInt64(value)) FROM system.merge_tree_settings"
                + " WHERE name IN ('parts_to_delay_insert', 'parts_to_throw_insert') AND value != '0'");
        for (Matcher own = OWN_LIMIT.matcher(table.engineFull()); own.find(); ) {
            long value = Long.parseLong(own.group(1));
            limit = value > 0 ? Math.min(limit, value) : limit;
        }
        return limit;
    }

    NavigableSet<String> partitions() {
        return all.stream().map(Part::partitionId).collect(Collectors.toCollection(TreeSet::new));
    }

    long lastBlock() {
        return all.stream().mapToLong(Part::last).max().orElse(0);
    }

    long rows() {
        return all.stream().mapToLong(Part::rows).sum();
    }

    long mostInOnePartition() {
        return all.stream().collect(Collectors.groupingBy(Part::partitionId, Collectors.counting())).values().stream()
                .reduce(0L, Math::max);
    }
}

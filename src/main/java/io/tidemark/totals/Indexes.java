package io.tidemark.totals;

import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import java.util.ArrayList;
import java.util.List;

/** Whether a column of the source can be searched by range. */
final class Indexes {
    private static final String LEAVES = """
            SELECT format('%I.%I', nspname, relname), count(indexrelid) > 0, coalesce(bool_or(indnatts = 1 AND amname = 'btree' AND NOT indisunique), false)
            FROM (SELECT c.oid, nspname, relname, attnum
                  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid AND attname = ?
                  WHERE relkind IN ('r', 'm') AND c.oid IN (SELECT ?::oid UNION SELECT relid FROM pg_partition_tree(?::oid))) leaf
            LEFT JOIN (SELECT pg_index.*, amname FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am ON pg_am.oid = relam) idx
              ON indrelid = leaf.oid AND indisvalid AND indpred IS NULL
             AND (amname = 'btree' AND indkey[0] = attnum OR amname = 'brin' AND attnum = ANY (indkey))
            GROUP BY 1 ORDER BY 1""";

    /** A plain index is one that an index on the parent would adopt. */
    private record Leaf(String sql, boolean searchable, boolean hasPlainIndex) {}

    private Indexes() {}

    /**
     * The statements that build the missing index while writes go on; none for a view. A partitioned table cannot be
     * indexed concurrently, so its partitions come first and its own index only adopts theirs.
     */
    static List<String> missing(Session session, PgTable table, String column) {
        List<Leaf> leaves = session.list(
                LEAVES,
                row -> new Leaf(row.getString(1), row.getBoolean(2), row.getBoolean(3)),
                column,
                table.oid(),
                table.oid());
        if (leaves.stream().allMatch(Leaf::searchable)) {
            return List.of();
        }
        String on = " (" + PgSql.name(column) + ");";
        List<String> statements = new ArrayList<>();
        leaves.stream()
                .filter(leaf -> !leaf.hasPlainIndex())
                .forEach(leaf -> statements.add("CREATE INDEX CONCURRENTLY ON " + leaf.sql() + on));
        if (!leaves.getFirst().sql().equals(table.sql())) {
            statements.add("CREATE INDEX ON " + table.sql() + on);
        }
        return statements;
    }
}

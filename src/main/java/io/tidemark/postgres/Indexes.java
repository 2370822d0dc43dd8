package io.tidemark.postgres;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** How a PostgreSQL table is stored and indexed. */
public final class Indexes {
    /** A B-tree on plain columns. {@code predicate} is that of a partial index. */
    public record Index(List<String> columns, boolean unique, Optional<String> predicate) {}

    private static final String INDEXES = """
            SELECT ARRAY(SELECT a.attname::text FROM unnest(i.indkey::int2[]) WITH ORDINALITY u(number, place), pg_attribute a
                         WHERE a.attrelid = i.indrelid AND a.attnum = u.number AND u.place <= i.indnkeyatts ORDER BY u.place),
                   i.indisunique AND i.indimmediate, pg_get_expr(i.indpred, i.indrelid)
            FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam
            WHERE i.indrelid = ?::oid AND i.indisvalid AND i.indexprs IS NULL AND m.amname = 'btree'
            ORDER BY i.indisprimary DESC, i.indisunique DESC, i.indexrelid
            """;
    private static final String ELSEWHERE = """
            SELECT 1 FROM pg_class WHERE relkind IN ('v', 'f')
              AND oid = ANY (?::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(?::oid)))
            """;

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

    /** The primary key first, then the other unique ones. */
    public static List<Index> of(Session session, PgTable table) {
        return session.list(
                INDEXES,
                row -> new Index(
                        List.of((String[]) row.getArray(1).getArray()),
                        row.getBoolean(2),
                        Optional.ofNullable(row.getString(3))),
                table.oid());
    }

    /** Whether its rows have system columns: it is no view, and has no foreign part. */
    public static boolean isStoredHere(Session session, PgTable table) {
        return session.first(ELSEWHERE, _ -> true, table.oid(), table.oid()).isEmpty();
    }

    /**
     * The statements that make a column searchable by range while writes go on; none if it is, or for a view. A
     * partitioned table cannot be indexed concurrently, so its partitions come first and its index adopts theirs.
     */
    public static List<String> missing(Session session, PgTable table, String column) {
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

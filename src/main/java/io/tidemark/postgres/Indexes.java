package io.tidemark.postgres;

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
}

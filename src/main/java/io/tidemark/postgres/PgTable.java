package io.tidemark.postgres;

import io.tidemark.base.Refusal;
import io.tidemark.base.Spelling;
import java.util.List;
import java.util.Optional;

/**
 * A table or view, as PostgreSQL's catalog describes it.
 *
 * @param sql its name with its schema, quoted where needed
 * @param primaryKey empty if it has none
 * @param estimatedRows from the statistics of the table or its partitions; 0 if there are none
 */
public record PgTable(
        long oid,
        String sql,
        String name,
        boolean isView,
        List<Column> columns,
        List<String> primaryKey,
        long estimatedRows) {

    /** The type is spelled as in SQL. {@code filled} means that an insert may leave the column out: it has a default. */
    public record Column(String name, String type, long typeOid, int typeModifier, boolean nullable, boolean filled) {}

    /** Finds a table named as in SQL: {@code orders}, {@code sales.orders}, {@code "Odd Table"}. */
    public static Optional<PgTable> find(Session session, String sqlName) {
        return session.first(
                """
                SELECT c.oid, format('%I.%I', n.nspname, c.relname), c.relname, c.relkind = 'v',
                       ARRAY(SELECT a.attname::text
                             FROM pg_constraint k, unnest(k.conkey) WITH ORDINALITY u(number, place), pg_attribute a
                             WHERE k.conrelid = c.oid AND k.contype = 'p' AND a.attrelid = c.oid AND a.attnum = u.number
                             ORDER BY u.place),
                       (SELECT coalesce(sum(greatest(p.reltuples, 0)::float8), 0)::bigint FROM pg_class p
                        WHERE p.relkind <> 'p' AND p.oid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid))))
                FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                WHERE c.oid = to_regclass(?) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
                """,
                row -> new PgTable(
                        row.getLong(1),
                        row.getString(2),
                        row.getString(3),
                        row.getBoolean(4),
                        columnsOf(session, row.getLong(1)),
                        List.of((String[]) row.getArray(5).getArray()),
                        row.getLong(6)),
                sqlName);
    }

    public static PgTable require(Session session, String sqlName) {
        return find(session, sqlName).orElseThrow(() -> {
            List<String> visible = session.list("""
                    SELECT oid::regclass::text FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
                    AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema', 'tidemark') LIMIT 5000
                    """, row -> row.getString(1));
            String hint = Spelling.hint(sqlName, visible);
            return new Refusal("PostgreSQL has no table or view " + sqlName + hint
                    + (hint.contains("\"")
                            ? " To keep the double quotes in YAML or a shell, put single quotes around them."
                            : ""));
        });
    }

    private static List<Column> columnsOf(Session session, long oid) {
        return session.list(
                """
                SELECT attname, format_type(atttypid, atttypmod), atttypid, atttypmod, NOT attnotnull, atthasdef OR attidentity <> ''
                FROM pg_attribute WHERE attrelid = ?::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
                """,
                row -> new Column(
                        row.getString(1),
                        row.getString(2),
                        row.getLong(3),
                        row.getInt(4),
                        row.getBoolean(5),
                        row.getBoolean(6)),
                oid);
    }

    public Optional<Column> column(String columnName) {
        return columns.stream()
                .filter(column -> column.name().equals(columnName))
                .findFirst();
    }

    public Column requireColumn(String columnName) {
        return column(columnName)
                .orElseThrow(() -> new Refusal(sql + " has no column " + columnName
                        + Spelling.hint(
                                columnName, columns.stream().map(Column::name).toList())));
    }
}

package io.tidemark.postgres;

import java.util.Collection;
import java.util.stream.Collectors;

/** Quoting for PostgreSQL. */
public final class PgSql {
    private PgSql() {}

    public static String name(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    public static String names(Collection<String> names) {
        return names.stream().map(PgSql::name).collect(Collectors.joining(", "));
    }

    /** Means the same whatever {@code standard_conforming_strings} says. */
    public static String literal(String text) {
        return (text.contains("\\") ? "E'" : "'") + text.replace("\\", "\\\\").replace("'", "''") + "'";
    }

    /** An operator's expression, kept from swallowing what follows it even if it ends in a comment. */
    public static String expression(String sql) {
        return "(" + sql.strip() + (sql.contains("--") ? "\n)" : ")");
    }
}

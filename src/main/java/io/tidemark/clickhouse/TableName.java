package io.tidemark.clickhouse;

import io.tidemark.base.Refusal;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A ClickHouse table or view with its database. Its {@code toString} is how messages and table locks spell it. */
public record TableName(String database, String table) {
    private static final String PART = "(\"(?:[^\"]|\"\")+\"|`[^`]+`|[^.\"`\\s]+)";
    private static final Pattern NAME = Pattern.compile("(?:" + PART + "\\.)?" + PART);

    /** Reads a name as in SQL: {@code orders}, {@code sales.orders}, {@code "Odd Table"}. */
    public static TableName parse(String sql, String defaultDatabase) {
        Matcher parts = NAME.matcher(sql.strip());
        if (!parts.matches()) {
            throw new Refusal("'" + sql + "' is not a table name: write it like orders, sales.orders or \"Odd Table\"");
        }
        return new TableName(
                parts.group(1) == null ? defaultDatabase : unquote(parts.group(1)), unquote(parts.group(2)));
    }

    private static String unquote(String part) {
        boolean quoted = part.startsWith("\"") || part.startsWith("`");
        return quoted ? part.substring(1, part.length() - 1).replace("\"\"", "\"") : part;
    }

    public String sql() {
        return ChSql.name(database) + "." + ChSql.name(table);
    }

    @Override
    public String toString() {
        return database + "." + table;
    }
}

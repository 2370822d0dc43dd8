package io.tidemark.clickhouse;

import java.util.Collection;
import java.util.stream.Collectors;

/** Quoting for ClickHouse. */
public final class ChSql {
    private ChSql() {}

    public static String name(String name) {
        return '`' + name.replace("\\", "\\\\").replace("`", "\\`") + '`';
    }

    public static String names(Collection<String> names) {
        return names.stream().map(ChSql::name).collect(Collectors.joining(", "));
    }

    public static String literal(String text) {
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'";
    }
}

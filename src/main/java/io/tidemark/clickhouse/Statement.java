package io.tidemark.clickhouse;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;

/**
 * SQL for ClickHouse, with how to run it.
 *
 * @param id the {@code query_id}. Give a write one that a successor can find, for {@link ClickHouse#end}
 * @param timeout how long the server may stay silent
 */
public record Statement(String sql, String id, Map<String, String> settings, Duration timeout) {
    public static Statement of(String sql) {
        return new Statement(sql, "tidemark-" + UUID.randomUUID(), Map.of(), Duration.ofMinutes(2));
    }

    public Statement named(String queryId) {
        return new Statement(sql, queryId, settings, timeout);
    }

    public Statement with(String setting, Object value) {
        Map<String, String> more = new HashMap<>(settings);
        more.put(setting, value.toString());
        return new Statement(sql, id, more, timeout);
    }

    public Statement within(Duration limit) {
        return new Statement(sql, id, settings, limit);
    }
}

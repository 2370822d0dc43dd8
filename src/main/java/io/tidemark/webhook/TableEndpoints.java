package io.tidemark.webhook;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import com.google.common.collect.Maps;
import io.tidemark.base.Refusal;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Endpoints that are rows of a table, for the events whose row has the same value in the column {@code match}. An id
 * reads {@code project_id=7 #12}: that value, and the row's key or else a fingerprint of its URL.
 */
final class TableEndpoints implements Endpoints {
    private static final String ROWS = """
            SELECT %s::text, %s::text, url::text, secret::text, %s::text %s ORDER BY 2, 3""";

    private record Row(String match, String id, String url, String secret, String previousSecret) {
        Found<Endpoint> endpoint() {
            try {
                return new Found.Present<>(Endpoint.of(url, secret, previousSecret));
            } catch (Refusal invalid) {
                return new Found.Broken<>(String.valueOf(invalid.getMessage()));
            }
        }

        @Override
        public String toString() {
            return id;
        }
    }

    private final Source source;
    private final Source hooks;
    private final String match;
    private final String sql;

    /** Rows are read for each batch, but parsing a URL and preparing its keys costs more than a call. */
    private final LoadingCache<Row, Found<Endpoint>> prepared =
            CacheBuilder.newBuilder().maximumSize(5_000).build(CacheLoader.from(Row::endpoint));

    private TableEndpoints(Source source, Source hooks, String sql) {
        this.source = source;
        this.hooks = hooks;
        match = hooks.key();
        this.sql = sql;
    }

    static TableEndpoints of(EndpointSpec spec, Source source) {
        String match = spec.match().orElseThrow();
        PgTable table = source.postgres()
                .session(session -> PgTable.require(session, spec.from().orElseThrow()));
        table.requireColumn("url");
        table.requireColumn("secret");
        KeyType type = KeyType.of(table, match);
        if (KeyType.of(source.table(), match) != type) {
            throw new Refusal("%s has another type in %s than in %s"
                    .formatted(match, table.sql(), source.table().sql()));
        }
        Optional<String> key = table.primaryKey().size() == 1
                ? Optional.of(table.primaryKey().getFirst())
                : table.column("id").map(PgTable.Column::name);
        Source hooks = new Source(source.postgres(), table, match, type);
        String sql = ROWS.formatted(
                PgSql.name(match),
                key.filter(name -> !name.equals("url") && !name.equals("secret"))
                        .map(PgSql::name)
                        .orElse("NULL"),
                table.column("previous_secret").isPresent() ? "previous_secret" : "NULL",
                hooks.fromWhere());
        return new TableEndpoints(source, hooks, sql);
    }

    /** The table, by its column {@code match}. */
    Source hooks() {
        return hooks;
    }

    String sql() {
        return sql;
    }

    @Override
    public List<String> listed() {
        return List.of();
    }

    @Override
    public Function<Event, Found<List<String>>> route(Collection<Event> events) {
        List<String> values = new ArrayList<>();
        Function<Event, Found<Optional<String>>> matches = source.lookUp(
                "SELECT %s::text, %s::text %s"
                        .formatted(PgSql.name(source.key()), PgSql.name(match), source.fromWhere()),
                events,
                row -> {
                    Optional<String> value = Optional.ofNullable(row.getString(2));
                    value.ifPresent(values::add);
                    return new Found.Present<>(value);
                });
        Map<String, List<String>> ids = rows(values).values().stream()
                .collect(Collectors.groupingBy(Row::match, Collectors.mapping(Row::id, Collectors.toList())));
        return matches.andThen(found ->
                found.then(value -> new Found.Present<>(value.map(ids::get).orElse(List.of()))));
    }

    @Override
    public Map<String, Found<Endpoint>> find(Collection<String> ids) {
        Map<String, Row> rows =
                rows(ids.stream().flatMap(id -> valueIn(id).stream()).toList());
        return Maps.toMap(ids, id -> {
            Row row = rows.get(id);
            return row != null
                    ? prepared.getUnchecked(row)
                    : knows(id) ? new Found.Missing<>() : new Found.Broken<>(REMOVED);
        });
    }

    @Override
    public boolean knows(String id) {
        return valueIn(id).isPresent();
    }

    private Optional<String> valueIn(String id) {
        int end = id.lastIndexOf(" #");
        return id.startsWith(match + "=") && end > match.length()
                ? hooks.keyType().canonical(id.substring(match.length() + 1, end))
                : Optional.empty();
    }

    /** By id. */
    private Map<String, Row> rows(List<String> values) {
        Map<String, Row> rows = new LinkedHashMap<>();
        Object distinct = values.stream().distinct().toArray(String[]::new);
        source.postgres()
                .transaction(
                        Source.TIMEOUT,
                        session -> session.committing()
                                .list(
                                        sql,
                                        row -> {
                                            String url = Objects.toString(row.getString(3), "");
                                            String key = Objects.requireNonNullElseGet(
                                                    row.getString(2), () -> EndpointSpec.fingerprint(url));
                                            return new Row(
                                                    row.getString(1),
                                                    match + "=" + row.getString(1) + " #" + key.replace("#", "%23"),
                                                    url,
                                                    Objects.toString(row.getString(4), ""),
                                                    Objects.toString(row.getString(5), ""));
                                        },
                                        distinct))
                .forEach(row -> rows.putIfAbsent(row.id(), row));
        return rows;
    }
}

package io.tidemark.webhook;

import io.tidemark.base.Fault;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Postgres;
import io.tidemark.postgres.Session.RowReader;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;

/** A table or view, and the column by which its rows are looked up. */
record Source(Postgres postgres, PgTable table, String key, KeyType keyType) {
    static final Duration TIMEOUT = Duration.ofSeconds(30);

    static Source of(Postgres postgres, WebhookSpec spec) {
        PgTable table = postgres.session(session -> PgTable.require(session, spec.from()));
        spec.snapshot().forEach(table::requireColumn);
        spec.iso().forEach(table::requireColumn);
        return new Source(postgres, table, spec.key(), KeyType.of(table, spec.key()));
    }

    /** The end of a query that takes an array of keys. */
    String fromWhere() {
        return "FROM " + table.sql() + " WHERE " + keyType.isAnyOf(key);
    }

    /** Whether the planner can find a key's row without a scan, through a view too. */
    boolean isIndexed() {
        List<String> plan = postgres.transaction(TIMEOUT, session -> {
            session.defer("SET LOCAL enable_seqscan = off");
            Object sample = new String[] {keyType == KeyType.UUID ? new UUID(0, 0).toString() : "0"};
            return session.list("EXPLAIN SELECT 1 " + fromWhere(), row -> row.getString(1), sample);
        });
        return plan.stream().noneMatch(line -> line.contains("Seq Scan"));
    }

    /** Runs a query whose first column is the key as text, and returns what it found for each of the events. */
    <T> Function<Event, Found<T>> lookUp(String sql, Collection<Event> events, RowReader<Found<T>> reader) {
        Function<Event, Optional<String>> keyOf = event -> keyType.canonical(event.key());
        List<String> keys =
                events.stream().map(keyOf).flatMap(Optional::stream).distinct().toList();
        Map<String, Found<T>> found = new HashMap<>();
        if (!keys.isEmpty()) {
            read(sql, keys, reader, found);
        }
        return event -> keyOf.apply(event)
                .map(text -> found.getOrDefault(text, new Found.Missing<>()))
                .orElseGet(() -> new Found.Broken<>("the key is not " + keyType.description()));
    }

    /** A view can fail on one row, say by a bad cast. Halving finds that row, so that it does not hold up the rest. */
    private <T> void read(String sql, List<String> keys, RowReader<Found<T>> reader, Map<String, Found<T>> found) {
        try {
            List<Map.Entry<String, Found<T>>> rows = postgres.transaction(TIMEOUT, session -> {
                // Compiling a wide view takes far longer than running it for one batch.
                session.defer("SET LOCAL jit = off");
                return session.committing().list(sql, row -> Map.entry(row.getString(1), reader.read(row)), (Object)
                        keys.toArray(String[]::new));
            });
            rows.forEach(row -> found.merge(
                    row.getKey(),
                    row.getValue(),
                    (_, _) -> new Found.Broken<>(table.sql() + " has several rows with this " + key)));
        } catch (Fault fault) {
            if (!fault.code().matches("(21|22|P0)...")) {
                throw fault;
            }
            if (keys.size() == 1) {
                found.put(keys.getFirst(), new Found.Broken<>(String.valueOf(fault.getMessage())));
            } else {
                read(sql, keys.subList(0, keys.size() / 2), reader, found);
                read(sql, keys.subList(keys.size() / 2, keys.size()), reader, found);
            }
        }
    }
}

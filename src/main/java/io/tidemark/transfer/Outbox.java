package io.tidemark.transfer;

import io.tidemark.base.Refusal;
import io.tidemark.postgres.Indexes;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A table of events, each of which names a source row that may have changed. An event carries no values: the row is
 * read when the event is delivered, so neither the order nor the number of a row's events matters.
 *
 * @param key its columns that hold the source's key, in that key's order
 * @param processed a boolean or a timestamp; without it, a delivered event is deleted
 */
public record Outbox(PgTable table, List<PgTable.Column> key, Optional<PgTable.Column> processed) {
    /** Shorter than PostgreSQL's usual deadlock_timeout, so that our write gives way and not the application's. */
    public static final String GIVE_WAY = "SET LOCAL lock_timeout = 500";

    /** The keys under {@code outbox} in the job file. */
    public record Keys(String table, List<String> key, Optional<String> processed, Map<String, String> columns) {
        /** By default, they are named as in the source. */
        public List<String> keyFor(Mapping mapping) {
            List<String> source = mapping.keyNames();
            if (!key.isEmpty() && key.size() != source.size()) {
                throw new Refusal(
                        "the outbox's key %s does not match the source's %s; give both the same number of columns"
                                .formatted(key, source));
            }
            return key.isEmpty() ? source : key;
        }
    }

    /** A job that delivers an outbox's events, as a backfill with {@code via} sees it. */
    public interface Drain {
        Mapping.Keys mapping();

        /** Empty if the job follows its source by other means. */
        Optional<Keys> outbox(Mapping mapping);
    }

    public static Outbox resolve(Session session, Keys keys, Mapping mapping) {
        PgTable table = PgTable.find(session, keys.table())
                .orElseThrow(() -> new Refusal("PostgreSQL has no outbox " + keys.table()
                        + "; tidemark plan prints the SQL that creates it and its trigger"));
        if (!Indexes.isStoredHere(session, table)
                || (table.oid() == mapping.source().oid() && keys.processed().isEmpty())) {
            throw new Refusal("the outbox " + table.sql() + " must be a table of its own in this database");
        }
        Optional<PgTable.Column> processed = keys.processed().map(table::requireColumn);
        processed
                .filter(column -> !column.type().matches("boolean|timestamp.*"))
                .ifPresent(column -> {
                    throw new Refusal("processed must name a boolean or a timestamp, and " + column.name() + " is "
                            + column.type());
                });
        return new Outbox(
                table, keys.keyFor(mapping).stream().map(table::requireColumn).toList(), processed);
    }

    public List<String> keyNames() {
        return key.stream().map(PgTable.Column::name).toList();
    }

    /** Whether a new event can meet an old one of its key in this index. */
    public boolean isUniqueByKey(Indexes.Index index) {
        return index.unique() && index.columns().containsAll(keyNames());
    }

    /** Holds for the events that are still to be delivered. */
    public String pending() {
        return processed
                .map(column -> (!isFlag(column) ? "%s IS NULL" : column.nullable() ? "%s IS NOT TRUE" : "NOT %s")
                        .formatted(PgSql.name(column.name())))
                .orElse("true");
    }

    /** The value of {@code processed} for an event that is, or is not yet, delivered. */
    public String mark(boolean delivered) {
        return isFlag(processed.orElseThrow()) ? String.valueOf(delivered) : delivered ? "now()" : "NULL::timestamptz";
    }

    private static boolean isFlag(PgTable.Column column) {
        return column.type().equals("boolean");
    }
}

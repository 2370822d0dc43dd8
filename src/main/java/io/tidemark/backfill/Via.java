package io.tidemark.backfill;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.postgres.Indexes;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import io.tidemark.run.Definition;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.Outbox;
import java.util.LinkedHashMap;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.stream.Collectors;

/**
 * The key {@code via}: the outbox that a backfill queues its rows in. The sync's mapping decides what they become.
 *
 * @param values an expression over the source for each of the outbox's columns that an event fills
 * @param unique the index by which a new event can meet an old one of its key
 */
record Via(
        String sync,
        Mapping mapping,
        Outbox outbox,
        SequencedMap<String, String> values,
        Optional<Indexes.Index> unique) {
    static Optional<Outbox.Drain> drainOf(Definition<BackfillSpec> definition) {
        return definition.spec().via().map(name -> {
            if (definition.others().apply(name) instanceof Outbox.Drain drain) {
                return drain;
            }
            throw new Refusal("via must name a sync job, and " + name + " is none");
        });
    }

    static Via resolve(Session session, ClickHouse clickHouse, BackfillSpec spec, Outbox.Drain drain, Mapping mapping) {
        String sync = spec.via().orElseThrow();
        Outbox.Keys keys = drain.outbox(mapping)
                .orElseThrow(() -> new Refusal(sync + " has no outbox to queue rows in; take via out"));
        if (PgTable.require(session, spec.from()).oid() != mapping.source().oid()
                || spec.to()
                        .filter(to ->
                                !clickHouse.table(to).equals(mapping.target().name()))
                        .isPresent()
                || !drain.mapping()
                        .columns()
                        .entrySet()
                        .containsAll(spec.columns().entrySet())) {
            throw new Refusal(sync
                    + " delivers the rows, by its own from, to and columns, and this job's differ; make them the same");
        }
        Outbox outbox = Outbox.resolve(session, keys, mapping);
        SequencedMap<String, String> values = new LinkedHashMap<>();
        keys.columns()
                .forEach((column, sql) ->
                        values.put(outbox.table().requireColumn(column).name(), PgSql.expression(sql)));
        for (int i = 0; i < outbox.key().size(); i++) {
            values.put(outbox.keyNames().get(i), PgSql.name(mapping.key().get(i).name()));
        }
        outbox.processed().ifPresent(column -> values.put(column.name(), outbox.mark(false)));
        for (PgTable.Column column : outbox.table().columns()) {
            if (!column.nullable() && !column.filled() && !values.containsKey(column.name())) {
                throw new Refusal("an event in %s needs a value for %s; give one under outbox.columns of %s"
                        .formatted(outbox.table().sql(), column.name(), sync));
            }
        }
        Via via = new Via(
                sync,
                mapping,
                outbox,
                values,
                Indexes.of(session, outbox.table()).stream()
                        .filter(outbox::isUniqueByKey)
                        .findFirst());
        session.execute("EXPLAIN " + via.insert("false") + via.onConflict());
        return via;
    }

    /** Queues one event for each key among the source's rows that meet a condition. */
    String insert(String condition) {
        return "INSERT INTO %s (%s) SELECT DISTINCT ON (%s) %s FROM %s WHERE %s"
                .formatted(
                        outbox.table().sql(),
                        PgSql.names(values.keySet()),
                        mapping.key().stream()
                                .map(column -> mapping.source().sql() + "." + PgSql.name(column.name()))
                                .collect(Collectors.joining(", ")),
                        String.join(", ", values.values()),
                        mapping.source().sql(),
                        condition);
    }

    /** Writes an old event anew even if it is pending, so that a sync which is sending it sends it again. */
    String onConflict() {
        return unique.map(index -> " ON CONFLICT (%s)%s DO UPDATE SET %s"
                        .formatted(
                                PgSql.names(index.columns()),
                                index.predicate().map(" WHERE "::concat).orElse(""),
                                values.keySet().stream()
                                        .map(PgSql::name)
                                        .map(column -> column + " = EXCLUDED." + column)
                                        .collect(Collectors.joining(", "))))
                .orElse("");
    }
}

package io.tidemark.totals;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Sets;
import io.tidemark.base.Refusal;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import io.tidemark.totals.Source.Term;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The table of totals. Tidemark creates a missing one, and alters only one that it created.
 *
 * @param storage changes when the table is replaced, truncated or rewritten; empty if it is missing
 * @param keys the day, then the groups
 * @param timestamps those of the three optional columns that Tidemark fills
 * @param changes the statements that must run before it can be written
 */
record Target(
        String sql,
        String storage,
        List<Field> keys,
        List<Field> values,
        List<PgTable.Column> timestamps,
        List<String> changes) {

    static final String CREATED_AT = "created_at";
    static final String UPDATED_AT = "updated_at";
    static final String SOURCE_UPDATED_AT = "source_updated_at";

    private static final List<String> TIMESTAMPS = List.of(CREATED_AT, UPDATED_AT, SOURCE_UPDATED_AT);
    private static final String OUR_COMMENT = "Totals kept by Tidemark";

    private static final String QUALIFIED_NAME = """
            SELECT format('%I.%I', coalesce(name[cardinality(name) - 1], current_schema()), name[cardinality(name)])
            FROM parse_ident(?) name""";

    private static final String FACTS = """
            SELECT oid || ':' || relfilenode, relkind IN ('r', 'p'), obj_description(oid, 'pg_class')
            FROM pg_class WHERE oid = ?::oid""";

    private static final String UNIQUE_KEYS = """
            SELECT (SELECT conname FROM pg_constraint WHERE conindid = indexrelid AND contype = 'u'),
                   ARRAY(SELECT attname::text FROM unnest(indkey[0 : indnkeyatts - 1]) WITH ORDINALITY k(number, place)
                         JOIN pg_attribute ON attrelid = indrelid AND attnum = number ORDER BY place)
            FROM pg_index
            WHERE indrelid = ?::oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
            ORDER BY indexrelid""";

    private record Facts(String storage, boolean isTable, boolean ours) {}

    private record UniqueKey(Optional<String> constraint, List<String> columns) {}

    static Target inspect(Session session, TotalsSpec spec, Source source) {
        List<Term> keys = new ArrayList<>(source.groups());
        keys.addFirst(new Term(spec.day(), source.day().key(), source.day().keyType()));
        return PgTable.find(session, spec.to())
                .map(table -> existing(session, table, source, keys))
                .orElseGet(() -> missing(
                        session.list(QUALIFIED_NAME, row -> row.getString(1), spec.to())
                                .getFirst(),
                        keys,
                        source.values()));
    }

    private static Target missing(String sql, List<Term> keys, List<Term> values) {
        List<String> columns = new ArrayList<>();
        keys.forEach(key -> columns.add(declaration(key) + (columns.isEmpty() ? " NOT NULL" : "")));
        values.forEach(value -> columns.add(declaration(value)));
        for (String name : Sets.difference(new LinkedHashSet<>(TIMESTAMPS), names(keys, values))) {
            columns.add(name + " timestamptz" + (name.equals(SOURCE_UPDATED_AT) ? "" : " NOT NULL DEFAULT now()"));
        }
        columns.add(unique(names(keys, List.of())));
        List<String> changes = List.of(
                "CREATE TABLE " + sql + " (\n  " + String.join(",\n  ", columns) + ")",
                // A table in a publication cannot be updated without one, and a key with NULLs cannot serve.
                "ALTER TABLE " + sql + " REPLICA IDENTITY FULL",
                "COMMENT ON TABLE " + sql + " IS " + PgSql.literal(OUR_COMMENT));
        return new Target(
                sql,
                "",
                fields("k", keys, Optional.empty()),
                fields("v", values, Optional.empty()),
                List.of(),
                changes);
    }

    private static Target existing(Session session, PgTable table, Source source, List<Term> keys) {
        Facts facts = session.list(
                        FACTS,
                        row -> new Facts(row.getString(1), row.getBoolean(2), OUR_COMMENT.equals(row.getString(3))),
                        table.oid())
                .getFirst();
        if (!facts.isTable() || source.roots().contains(table.oid())) {
            throw new Refusal("to must be a table that the job does not read, and " + table.sql() + " is not");
        }
        List<String> changes = new ArrayList<>();
        for (Term term : Stream.concat(keys.stream(), source.values().stream()).toList()) {
            if (table.column(term.name()).isEmpty()) {
                changes.add("ALTER TABLE " + table.sql() + " ADD COLUMN " + declaration(term));
            }
        }
        List<UniqueKey> uniqueKeys = session.list(
                UNIQUE_KEYS,
                row -> new UniqueKey(Optional.ofNullable(row.getString(1)), List.of((String[])
                        row.getArray(2).getArray())),
                table.oid());
        if (facts.ours()) {
            keys.addAll(abandonedGroups(table, uniqueKeys, keys.getFirst(), names(keys, source.values())));
        }
        changes.addAll(keyChanges(table, uniqueKeys, names(keys, List.of())));
        if (!changes.isEmpty() && !facts.ours()) {
            throw new Refusal(table.sql() + " lacks a column or the unique key of this job's totals; run: "
                    + String.join("; ", changes));
        }

        Set<String> written = names(keys, source.values());
        Target target = new Target(
                table.sql(),
                facts.storage(),
                fields("k", keys, Optional.of(table)),
                fields("v", source.values(), Optional.of(table)),
                table.columns().stream()
                        .filter(column -> TIMESTAMPS.contains(column.name()) && !written.contains(column.name()))
                        .toList(),
                changes);
        target.requireFit(table, written);
        return target;
    }

    /** A group that the job has dropped stays in the key, for the days that are history, and is NULL from now on. */
    private static List<Term> abandonedGroups(
            PgTable table, List<UniqueKey> uniqueKeys, Term day, Set<String> written) {
        return uniqueKeys.stream()
                .filter(key -> key.columns().contains(day.name()))
                .limit(1)
                .flatMap(key -> key.columns().stream())
                .map(table::requireColumn)
                .filter(column -> !written.contains(column.name()) && !column.filled())
                .map(column -> new Term(column.name(), "NULL::" + column.type(), column.type()))
                .toList();
    }

    private static List<String> keyChanges(PgTable table, List<UniqueKey> uniqueKeys, Set<String> key) {
        if (uniqueKeys.stream().anyMatch(unique -> key.equals(Set.copyOf(unique.columns())))) {
            return List.of();
        }
        String drops = uniqueKeys.stream()
                .filter(unique -> key.containsAll(unique.columns()))
                .flatMap(unique -> unique.constraint().stream())
                .map(name -> " DROP CONSTRAINT " + PgSql.name(name) + ",")
                .collect(joining());
        return List.of("ALTER TABLE " + table.sql() + drops + " ADD " + unique(key));
    }

    private void requireFit(PgTable table, Set<String> written) {
        Field day = day();
        boolean hourly = day.term().type().equals(DaySql.TIMESTAMPTZ);
        if (!day.exists() || !day.type().startsWith(hourly ? "timestamp" : DaySql.DATE)) {
            throw new Refusal("%s needs a column %s of type %s for this bucket; name a new table in to"
                    .formatted(sql, day.name(), day.term().type()));
        }
        for (PgTable.Column column : table.columns()) {
            if (!column.nullable()
                    && !column.filled()
                    && !written.contains(column.name())
                    && !timestamps.contains(column)) {
                throw new Refusal("%s of %s is NOT NULL and has no default; add it to group_by or columns"
                        .formatted(column.name(), sql));
            }
        }
    }

    private static List<Field> fields(String prefix, List<Term> terms, Optional<PgTable> table) {
        return IntStream.range(0, terms.size())
                .mapToObj(i -> {
                    Term term = terms.get(i);
                    Optional<String> type =
                            table.flatMap(found -> found.column(term.name())).map(PgTable.Column::type);
                    return new Field(prefix + i, term, type.orElse(term.type()), type.isPresent());
                })
                .toList();
    }

    private static Set<String> names(List<Term> keys, List<Term> values) {
        Set<String> names = new LinkedHashSet<>();
        Stream.concat(keys.stream(), values.stream()).forEach(term -> names.add(term.name()));
        return names;
    }

    /** The type that PostgreSQL gives the aggregate, which for a sum is wider than that of its rows. */
    private static String declaration(Term term) {
        return PgSql.name(term.name()) + " " + term.type();
    }

    private static String unique(Collection<String> key) {
        return "UNIQUE NULLS NOT DISTINCT (" + PgSql.names(key) + ")";
    }

    boolean exists() {
        return !storage.isEmpty();
    }

    Field day() {
        return keys.getFirst();
    }

    List<Field> fields() {
        return Stream.concat(keys.stream(), values.stream()).toList();
    }

    Optional<PgTable.Column> timestamp(String name) {
        return timestamps.stream().filter(column -> column.name().equals(name)).findFirst();
    }

    boolean isEmpty(Session session) {
        return session.list("SELECT FROM " + sql + " LIMIT 1", _ -> true).isEmpty();
    }

    long rows(Session session) {
        return session.list("SELECT count(*) FROM " + sql, row -> row.getLong(1))
                .getFirst();
    }
}

package io.tidemark.totals;

import static java.util.stream.Collectors.joining;

import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The statement at the heart of the job: it totals a span of days, pairs the result with the stored totals, and decides
 * each day's fate. Runs, verification and dry runs differ only in its ending, so they cannot disagree.
 */
record Comparison(TotalsSpec spec, Source source, Target target, Span span, Rules rules) {
    private static final String DAYS = """
            WITH computed AS MATERIALIZED (
              SELECT %s, max(%s) AS stamp, count(*) AS source_rows
              %s
              GROUP BY %s),
            fresh AS MATERIALIZED (
              SELECT %s, %s AS stamp, source_rows, 1::bigint AS copy, %s AS misfit FROM computed),
            stored AS (
              SELECT *, row_number() OVER (PARTITION BY %s) AS copy FROM (%s) totals),
            pairs AS (
              SELECT coalesce(f.k0, %s) AS day, f.*, s.part, s.place, %s,
                     f.k0 IS NULL OR s.k0 IS NULL OR %s AS differs,
                     f.stamp IS DISTINCT FROM s.stamp AS restamped,
                     s.k0 IS NOT NULL AND (f.k0 IS NULL OR %s) AS lowered
              FROM fresh f FULL JOIN stored s ON f.copy = s.copy AND %s),
            days AS (
              SELECT day, sum(source_rows) AS source_rows, count(k0) AS fresh, count(place) AS stored, min(misfit) AS misfit,
                     sum(hashtext(ROW(%s)::text)) FILTER (WHERE differs) AS digest,
                     array_remove(ARRAY[%s], NULL) AS columns,
                     CASE WHEN %s AND bool_or(lowered) THEN 'KEPT'
                          WHEN count(misfit) > 0 THEN 'FAILED'
                          WHEN %s THEN CASE WHEN bool_or(differs) THEN 'CLOSED' ELSE 'SAME' END
                          WHEN %s AND count(k0) < count(place) THEN 'WITHHELD'
                          WHEN bool_or(differs) THEN 'REPLACED'
                          WHEN bool_or(restamped) AND NOT %s THEN 'RESTAMPED'
                          ELSE 'SAME' END AS fate
              FROM pairs GROUP BY day)""";

    /** Rows are found by their place, so one that somebody changes meanwhile is missed, and {@code whole} is false. */
    private static final String WRITES = """
            ,
            writes AS (
              SELECT pairs.* FROM pairs JOIN days USING (day)
              WHERE fate IN ('REPLACED', 'RESTAMPED') AND (differs OR restamped)),
            removed AS (
              DELETE FROM %1$s t USING writes w
              WHERE w.k0 IS NULL AND t.ctid = w.place AND t.tableoid = w.part AND %2$s RETURNING 1),
            updated AS (
              UPDATE %1$s t SET %3$s FROM writes w
              WHERE w.k0 IS NOT NULL AND t.ctid = w.place AND t.tableoid = w.part AND %2$s RETURNING 1),
            added AS (
              INSERT INTO %1$s (%4$s) SELECT %5$s FROM writes WHERE place IS NULL RETURNING 1)""";

    private static final String WHOLE =
            "(SELECT count(*) FROM writes) = (SELECT count(*) FROM (TABLE removed UNION ALL TABLE updated UNION ALL TABLE added) done)";

    private static final String RESULT =
            "\nSELECT extract(epoch FROM day), fate, source_rows, fresh, stored, columns, misfit, digest, %s AS whole FROM days";

    private static final String CHANGES = """

            SELECT extract(epoch FROM day), fate, left(concat_ws(', ', %1$s), %4$d), name, left(old, %4$d), left(new, %4$d)
            FROM pairs JOIN days USING (day), LATERAL (VALUES %2$s) v(name, old, new, changed)
            WHERE differs AND (changed OR k0 IS NULL OR place IS NULL) ORDER BY 1, 3, 4 LIMIT %3$d""";

    /** Returns a row per day, and changes nothing. */
    String read() {
        return days() + RESULT.formatted("true");
    }

    /** As {@link #read}, and writes the days whose fate it is. */
    String write() {
        List<String> assignments = new ArrayList<>();
        List<String> columns = new ArrayList<>();
        List<String> inserted = new ArrayList<>();
        target.values().forEach(field -> assignments.add(field.column() + " = w." + field.alias()));
        for (Field field : target.fields()) {
            columns.add(field.name());
            inserted.add(field.alias());
        }
        for (PgTable.Column timestamp : target.timestamps()) {
            columns.add(timestamp.name());
            inserted.add(timestamp.name().equals(Target.SOURCE_UPDATED_AT) ? "stamp" : "statement_timestamp()");
        }
        stamp().ifPresent(_ -> assignments.add("source_updated_at = w.stamp"));
        target.timestamp(Target.UPDATED_AT)
                .ifPresent(_ -> assignments.add(
                        "updated_at = CASE WHEN w.differs THEN statement_timestamp() ELSE t.updated_at END"));
        return days()
                + WRITES.formatted(
                        target.sql(),
                        source.day().among("t." + target.day().column(), span),
                        String.join(", ", assignments),
                        PgSql.names(columns),
                        String.join(", ", inserted))
                + RESULT.formatted(WHOLE);
    }

    /** Returns a row per value that differs, with its old and new text. */
    String changes(int limit, int longestText) {
        String group = Stream.concat(
                        Stream.of("NULL::text"),
                        target.keys().stream()
                                .skip(1)
                                .map(key -> "coalesce(%1$s::text, old_%1$s::text, 'NULL')".formatted(key.alias())))
                .collect(joining(", "));
        String values = each(
                target.values(),
                ", ",
                field -> "(%s, old_%2$s::text, %2$s::text, %3$s)"
                        .formatted(PgSql.literal(field.name()), field.alias(), changed(field)));
        return days() + CHANGES.formatted(group, values, limit, longestText);
    }

    private String days() {
        List<Field> fields = target.fields();
        DaySql day = source.day();
        String expired = spec.sourceKeeps()
                .span()
                .map(keeps -> "day <= " + day.keyOfPast(keeps))
                .orElse("false");
        return DAYS.formatted(
                each(fields, ", ", field -> field.term().sql() + " AS " + field.alias()),
                source.changedAt().sql(),
                source.rows(span),
                IntStream.rangeClosed(1, target.keys().size())
                        .mapToObj(String::valueOf)
                        .collect(joining(", ")),
                each(fields, ", ", field -> field.cast(field.alias()) + " AS " + field.alias()),
                freshStamp(),
                misfit(),
                each(target.keys(), ", ", Field::alias),
                stored(),
                day.keyOfDate("s.k0"),
                each(fields, ", ", field -> "s.%1$s AS old_%1$s".formatted(field.alias())),
                each(target.values(), " OR ", Comparison::pairDiffers),
                each(target.values(), " OR ", Comparison::lowered),
                each(target.keys(), " AND ", Comparison::matches),
                each(fields, ", ", Field::alias),
                each(
                        target.values(),
                        ", ",
                        field -> "CASE WHEN bool_or(k0 = old_k0 AND %s) THEN %s END"
                                .formatted(changed(field), PgSql.literal(field.name()))),
                expired,
                closed(),
                !rules.removing(),
                expired);
    }

    private Optional<PgTable.Column> stamp() {
        return target.timestamp(Target.SOURCE_UPDATED_AT);
    }

    private String freshStamp() {
        return stamp().map(column -> "CAST(%s AS %s)"
                        .formatted(column.nullable() ? "stamp" : "coalesce(stamp, 'epoch')", column.type()))
                .orElse("NULL::timestamptz");
    }

    private String stored() {
        String values = each(target.fields(), ", ", field -> field.stored() + " AS " + field.alias()) + ", "
                + stamp().map(PgTable.Column::name).orElse("NULL::timestamptz") + " AS stamp";
        return target.exists()
                ? "SELECT tableoid AS part, ctid AS place, %s FROM %s WHERE %s"
                        .formatted(
                                values,
                                target.sql(),
                                source.day().among(target.day().column(), span))
                : "SELECT NULL::oid AS part, NULL::tid AS place, " + values + " WHERE false";
    }

    /** The name of the first column that would round or cut its value. */
    private String misfit() {
        String cases = target.fields().stream()
                .flatMap(field -> field
                        .alters(field.alias())
                        .map(alters -> " WHEN " + alters + " THEN " + PgSql.literal(field.name()))
                        .stream())
                .collect(joining());
        return cases.isEmpty() ? "NULL::text" : "CASE" + cases + " END";
    }

    private String closed() {
        return spec.closedAfter()
                .map(after -> "day < " + source.day().keyOfPast(after)
                        + (rules.filling() ? " AND count(place) > 0" : "")
                        + rules.reopened().stream()
                                .filter(span::overlaps)
                                .map(window -> " AND NOT (" + source.day().among("day", window) + ")")
                                .collect(joining()))
                .orElse("false");
    }

    /** Arrays count NULLs as equal and, unlike IS NOT DISTINCT FROM, can be joined by hash. */
    private static String matches(Field key) {
        return (key.type().endsWith("[]")
                        ? "ARRAY[f.%1$s] = ARRAY[s.%1$s] AND (f.%1$s IS NULL) = (s.%1$s IS NULL)"
                        : "ARRAY[f.%1$s] = ARRAY[s.%1$s]")
                .formatted(key.alias());
    }

    private static String pairDiffers(Field value) {
        return value.differs("f." + value.alias(), "s." + value.alias());
    }

    private static String changed(Field value) {
        return value.differs(value.alias(), "old_" + value.alias());
    }

    /** Whether a purge may explain the change: the value went down, or no newer row accounts for it. */
    private static String lowered(Field value) {
        String down = value.isAmount() ? " OR f.%1$s < s.%1$s".formatted(value.alias()) : "";
        return "(s.%1$s IS NOT NULL AND %2$s AND (f.%1$s IS NULL OR f.stamp <= s.stamp%3$s))"
                .formatted(value.alias(), pairDiffers(value), down);
    }

    private static String each(List<Field> fields, String separator, Function<Field, String> sql) {
        return fields.stream().map(sql).collect(joining(separator));
    }
}

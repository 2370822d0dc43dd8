package io.tidemark.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Builds bodies: PostgreSQL writes each row as JSON, and the snapshot and the {@code _iso} fields are added to it. */
final class Bodies {
    static final int MAX_BODY_BYTES = 10 << 20;
    static final int BATCH_BYTES = 8 << 20;

    /** The running sum keeps a batch of large rows out of memory: past it, the values are NULL. */
    private static final String ROWS = """
            SELECT key, bytes, %4$s
            FROM (SELECT *, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes < %5$d AND bytes <= %6$d AS fits
                  FROM (SELECT *, %3$s AS bytes
                        FROM (SELECT %1$s
                              %2$s OFFSET 0) written) measured) summed""";

    /** @param apart the JSON of each column that an event may pin or that has an {@code _iso} twin */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Row(byte[] object, Map<String, String> apart) {}

    private final Source source;
    private final List<String> iso;

    Bodies(Source source, List<String> iso) {
        this.source = source;
        this.iso = iso;
    }

    /** Reads the rows of these events in one query. */
    Function<Event, Found<byte[]>> lookUp(Collection<Event> events) {
        Set<String> overlaid = new LinkedHashSet<>();
        events.stream()
                .map(Event::layout)
                .distinct()
                .forEach(layout -> overlaid.addAll(
                        layout.fields().subList(1, layout.fields().size())));
        List<String> apart = apart(overlaid);
        Function<Event, Found<Row>> rows = source.lookUp(sql(apart), events, row -> read(row, apart));
        return event -> rows.apply(event).then(row -> body(row, apart, event));
    }

    /** The columns that are read one by one, given the fields that events pin. */
    List<String> apart(Collection<String> pinned) {
        return columns()
                .filter(name -> pinned.contains(name) || iso.contains(name))
                .toList();
    }

    private Stream<String> columns() {
        return source.table().columns().stream().map(PgTable.Column::name).filter(name -> !isTwin(name));
    }

    private boolean isTwin(String name) {
        return name.endsWith("_iso") && iso.contains(name.substring(0, name.length() - "_iso".length()));
    }

    String sql(List<String> apart) {
        List<String> together = columns().filter(name -> !apart.contains(name)).toList();
        StringBuilder written = new StringBuilder(
                "%s::text AS key, (SELECT to_json(tidemark_row.*)::text FROM (SELECT %s) tidemark_row) AS v0"
                        .formatted(PgSql.name(source.key()), PgSql.names(together)));
        for (int i = 0; i < apart.size(); i++) {
            written.append(", coalesce(to_json(%s)::text, 'null') AS v%d".formatted(PgSql.name(apart.get(i)), i + 1));
        }
        List<String> values = Stream.iterate(0, i -> i + 1)
                .limit(apart.size() + 1L)
                .map(i -> "v" + i)
                .toList();
        return ROWS.formatted(
                written,
                source.fromWhere(),
                values.stream().map(value -> "octet_length(" + value + ")").collect(Collectors.joining(" + ")),
                values.stream()
                        .map(value -> "CASE WHEN fits THEN " + value + " END")
                        .collect(Collectors.joining(", ")),
                BATCH_BYTES,
                MAX_BODY_BYTES);
    }

    private static Found<Row> read(ResultSet row, List<String> apart) throws SQLException {
        byte[] object = row.getBytes(3);
        if (object == null) {
            return row.getLong(2) > MAX_BODY_BYTES
                    ? new Found.Broken<>("the body has %,d bytes, over the limit of 10 MB".formatted(row.getLong(2)))
                    : new Found.Deferred<>();
        }
        Map<String, String> values = new HashMap<>();
        for (int i = 0; i < apart.size(); i++) {
            values.put(apart.get(i), row.getString(4 + i));
        }
        return new Found.Present<>(new Row(object, values));
    }

    private Found<byte[]> body(Row row, List<String> apart, Event event) {
        Map<String, String> fields = event.snapshot();
        apart.forEach(name -> fields.putIfAbsent(name, row.apart().get(name)));
        for (String name : iso) {
            String json = fields.getOrDefault(name, "null");
            String twin = json.equals("null")
                    ? json
                    : IsoTime.parse(Event.text(json))
                            .map(time -> "\"" + time + '"')
                            .orElse(null);
            if (twin == null) {
                return new Found.Broken<>(name + " is not a time, so it has no " + name + "_iso");
            }
            fields.put(name + "_iso", twin);
        }
        // An object with no field is "{}", and one with fields needs a comma before the next.
        StringBuilder rest = new StringBuilder(512);
        fields.forEach((name, json) -> {
            rest.append(rest.isEmpty() && row.object().length == 2 ? "\"" : ",\"");
            JsonStringEncoder.getInstance().quoteAsString(name, rest);
            rest.append("\":").append(json);
        });
        byte[] tail = rest.append('}').toString().getBytes(UTF_8);
        byte[] body = Arrays.copyOf(row.object(), row.object().length - 1 + tail.length);
        System.arraycopy(tail, 0, body, row.object().length - 1, tail.length);
        return new Found.Present<>(body);
    }
}

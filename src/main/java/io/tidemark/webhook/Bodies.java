package io.tidemark.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.base.Json;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds bodies: PostgreSQL writes each row as JSON, and the snapshot and the {@code _iso} fields are added to it. */
final class Bodies {
    static final int MAX_BODY_BYTES = 10 << 20;
    static final int BATCH_BYTES = 10 << 20;
    private static final String TWIN = "_iso";

    /** The running sum keeps a batch of large rows out of memory: past it, the values are NULL. */
    private static final String ROWS = """
            SELECT key, bytes, %4$s
            FROM (SELECT *, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes < %5$d AND bytes <= %6$d AS fits
                  FROM (SELECT *, %3$s AS bytes
                        FROM (SELECT %1$s
                              %2$s OFFSET 0) written) measured) summed""";

    /**
     * How a batch reads the columns.
     *
     * @param together those that no event pins, as one object
     * @param apart those whose own value some event needs: one that it does not pin, or to derive a twin from
     */
    private record Reading(List<String> together, List<String> apart) {}

    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Row(byte[] object, List<byte[]> apart) {}

    /**
     * A field that is added to the object.
     *
     * @param pinned its place in the event's layout, or -1
     * @param apart its place in the row, or -1
     */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Field(String name, byte[] label, byte @Nullable [] twinLabel, int pinned, int apart) {}

    private final Source source;
    private final List<String> iso;

    Bodies(Source source, List<String> iso) {
        this.source = source;
        this.iso = iso;
    }

    /** Reads the rows of these events in one query. */
    Function<Event, Found<byte[]>> lookUp(Collection<Event> events) {
        Map<Integer, Layout> layouts = new HashMap<>();
        events.forEach(event -> layouts.putIfAbsent(event.layout().id(), event.layout()));
        Reading reading = reading(
                layouts.values().stream().map(Layout::snapshot).toList(),
                events.stream().allMatch(Event::isWhole));
        Function<Event, Found<Row>> rows = source.lookUp(sql(reading), events, row -> read(row, reading));
        Map<Integer, List<Field>> added = new HashMap<>();
        return event -> rows.apply(event)
                .then(row -> body(
                        row, event, added.computeIfAbsent(event.layout().id(), _ -> added(event.layout(), reading))));
    }

    /** The query for events that pin these fields. */
    String sql(List<String> snapshot) {
        return sql(reading(List.of(snapshot), true));
    }

    /** @param whole whether every event has all fields of its snapshot */
    private Reading reading(List<List<String>> snapshots, boolean whole) {
        Map<Boolean, List<String>> overlaid = columns()
                .collect(Collectors.partitioningBy(
                        name -> iso.contains(name) || snapshots.stream().anyMatch(pinned -> pinned.contains(name))));
        return new Reading(
                overlaid.getOrDefault(false, List.of()),
                overlaid.getOrDefault(true, List.of()).stream()
                        .filter(name -> !whole || snapshots.stream().anyMatch(pinned -> !pinned.contains(name)))
                        .toList());
    }

    private Stream<String> columns() {
        return source.table().columns().stream().map(PgTable.Column::name).filter(name -> !isTwin(name));
    }

    private boolean isTwin(String name) {
        return name.endsWith(TWIN) && iso.contains(name.substring(0, name.length() - TWIN.length()));
    }

    private String sql(Reading reading) {
        List<String> apart = reading.apart();
        StringBuilder written = new StringBuilder(
                "%s::text AS key, (SELECT to_json(tidemark_row.*)::text FROM (SELECT %s) tidemark_row) AS v0"
                        .formatted(PgSql.name(source.key()), PgSql.names(reading.together())));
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

    private static Found<Row> read(ResultSet row, Reading reading) throws SQLException {
        byte[] object = row.getBytes(3);
        if (object == null) {
            return row.getLong(2) > MAX_BODY_BYTES
                    ? new Found.Broken<>("the body has %,d bytes, over the limit of 10 MB".formatted(row.getLong(2)))
                    : new Found.Deferred<>();
        }
        List<byte[]> apart = new ArrayList<>();
        for (int i = 0; i < reading.apart().size(); i++) {
            apart.add(row.getBytes(4 + i));
        }
        return new Found.Present<>(new Row(object, apart));
    }

    private List<Field> added(Layout layout, Reading reading) {
        return Stream.concat(layout.snapshot().stream(), reading.apart().stream())
                .distinct()
                .filter(name -> !isTwin(name))
                .map(name -> new Field(
                        name,
                        label(name),
                        iso.contains(name) ? label(name + TWIN) : null,
                        layout.snapshot().contains(name) ? layout.fields().indexOf(name) : -1,
                        reading.apart().indexOf(name)))
                .toList();
    }

    private static byte[] label(String name) {
        return ("," + Json.write(name) + ":").getBytes(UTF_8);
    }

    private static Found<byte[]> body(Row row, Event event, List<Field> added) {
        List<byte @Nullable []> pinned = event.unpacked();
        List<byte[]> parts = new ArrayList<>(added.size() * 4);
        for (Field field : added) {
            byte[] json = field.pinned() < 0 ? null : pinned.get(field.pinned());
            if (json == null && field.apart() >= 0) {
                json = row.apart().get(field.apart());
            }
            if (json != null) {
                parts.add(field.label());
                parts.add(json);
            }
            if (json != null && field.twinLabel() != null) {
                Optional<byte[]> twin = twin(json);
                if (twin.isEmpty()) {
                    return new Found.Broken<>(field.name() + " is not a time, so it has no " + field.name() + TWIN);
                }
                parts.add(field.twinLabel());
                parts.add(twin.get());
            }
        }
        return new Found.Present<>(extended(row.object(), parts));
    }

    private static Optional<byte[]> twin(byte[] json) {
        return Arrays.equals(json, Unpacker.NULL)
                ? Optional.of(json)
                : IsoTime.parse(Event.text(new String(json, UTF_8)))
                        .map(time -> ('"' + IsoTime.format(time) + '"').getBytes(UTF_8));
    }

    /** The object with the parts before its closing brace. The first starts with a comma, which "{}" has no use for. */
    private static byte[] extended(byte[] object, List<byte[]> parts) {
        int length = object.length;
        for (byte[] part : parts) {
            length += part.length;
        }
        byte[] body = Arrays.copyOf(object, length);
        int end = object.length - 1;
        for (byte[] part : parts) {
            System.arraycopy(part, 0, body, end, part.length);
            end += part.length;
        }
        body[end] = '}';
        if (object.length == 2 && !parts.isEmpty()) {
            body[1] = ' ';
        }
        return body;
    }
}

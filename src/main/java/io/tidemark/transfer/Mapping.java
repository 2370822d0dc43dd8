package io.tidemark.transfer;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ChType;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.Field;
import io.tidemark.clickhouse.TableName;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.PgType;
import io.tidemark.postgres.Session;
import io.tidemark.run.Reject;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.stream.Collectors;

/**
 * Which expression over a PostgreSQL table fills which column of a ClickHouse table, by the two catalogs.
 *
 * @param key the source's columns that identify a row; they fill the target's key, in this order
 * @param columns one for each of the target's fields
 */
public record Mapping(PgTable source, List<PgTable.Column> key, Target target, List<Column> columns) {
    /** {@code origin} is the source's column, if the expression is nothing but its name. */
    public record Column(String expression, Optional<PgTable.Column> origin, PgType type, Conversion conversion) {
        /** Whether the field keeps less of its timestamps than the source has. */
        boolean isCutBy(Field field) {
            return conversion.form() == PgType.Form.TIMESTAMP && field.type().secondDigits() < type.scale();
        }
    }

    /** The job's keys of these names. */
    public record Keys(String from, List<String> key, Optional<String> to, Map<String, String> columns) {}

    private record Value(String expression, Optional<PgTable.Column> origin, PgType type) {
        boolean nullable() {
            return origin.map(PgTable.Column::nullable).orElse(true);
        }
    }

    private static final String DIMENSIONS =
            "SELECT attndims FROM pg_attribute WHERE attrelid = ?::oid AND attname = ?";

    /** Refuses what cannot be copied exactly. A missing target is only proposed: see {@link NewTable#create}. */
    public static Mapping resolve(Session session, ClickHouse clickHouse, Keys keys) throws SQLException {
        PgTable source = PgTable.require(session, keys.from());
        TableName name = keys.to().map(clickHouse::table).orElse(new TableName(clickHouse.database(), source.name()));
        Optional<ChTable> existing = ChTable.find(clickHouse, name);
        SequencedMap<String, Value> values = values(session, source, existing, keys.columns());
        List<PgTable.Column> key = keyOf(source, keys.key(), values);
        List<String> targetKey = key.stream()
                .map(
                        column -> holderOf(column, values)
                                .orElseThrow(
                                        () -> new Refusal(
                                                "no column of " + name + " gets the key column " + column.name()
                                                        + " unchanged, so its rows cannot be told apart; add one, or set key to columns that it has")))
                .toList();
        ChTable table = existing.orElseGet(() -> NewTable.propose(
                clickHouse,
                name,
                proposedTypes(session, source, values, targetKey),
                targetKey,
                Merging.isUnique(
                        session,
                        source,
                        key,
                        key.stream().map(column -> PgSql.name(column.name())).toList(),
                        "true")));
        Target target = new Target(
                clickHouse,
                table,
                targetKey,
                List.copyOf(values.keySet()),
                column -> Objects.requireNonNull(values.get(column)).nullable());
        List<Column> columns = target.fields().stream()
                .map(field -> column(field, Objects.requireNonNull(values.get(field.name())), targetKey))
                .toList();
        return new Mapping(source, key, target, columns);
    }

    /** By target column: those that match by name, and over them the job's own. */
    private static SequencedMap<String, Value> values(
            Session session, PgTable source, Optional<ChTable> target, Map<String, String> given) throws SQLException {
        SequencedMap<String, String> expressions = new LinkedHashMap<>();
        for (PgTable.Column column : source.columns()) {
            if (target.isEmpty()
                    || target.get()
                            .column(column.name())
                            .filter(ChTable.Column::insertable)
                            .isPresent()) {
                expressions.put(column.name(), PgSql.name(column.name()));
            }
        }
        given.forEach((column, sql) -> expressions.put(column, PgSql.expression(sql)));
        List<PgType> types =
                PgType.ofQuery(session, "SELECT " + String.join(", ", expressions.values()) + " FROM " + source.sql());
        if (types.size() != expressions.size()) {
            throw new Refusal("each entry of columns must be one SQL expression");
        }
        SequencedMap<String, Value> values = new LinkedHashMap<>();
        expressions.forEach((column, sql) -> {
            String bare = given.getOrDefault(column, sql).strip();
            String named = bare.matches("\"([^\"]|\"\")+\"")
                    ? bare.substring(1, bare.length() - 1).replace("\"\"", "\"")
                    : bare.matches("[\\p{L}_][\\p{L}\\w$]*") ? bare.toLowerCase(Locale.ROOT) : "";
            values.put(column, new Value(sql, source.column(named), types.get(values.size())));
        });
        return values;
    }

    private static List<PgTable.Column> keyOf(PgTable source, List<String> given, Map<String, Value> values) {
        if (!given.isEmpty()) {
            return given.stream().distinct().map(source::requireColumn).toList();
        }
        if (source.primaryKey().isEmpty()) {
            throw new Refusal(source.sql() + " has no primary key; set key to the columns that identify its rows");
        }
        List<PgTable.Column> key = new ArrayList<>(
                source.primaryKey().stream().map(source::requireColumn).toList());
        while (key.size() > 1 && holderOf(key.getLast(), values).isEmpty()) {
            key.removeLast();
        }
        return List.copyOf(key);
    }

    /** The target column that gets this column unchanged: the one of the same name, if several do. */
    private static Optional<String> holderOf(PgTable.Column column, Map<String, Value> values) {
        List<String> holders = values.entrySet().stream()
                .filter(entry -> entry.getValue().origin().equals(Optional.of(column)))
                .map(Map.Entry::getKey)
                .toList();
        return holders.contains(column.name())
                ? Optional.of(column.name())
                : holders.stream().findFirst();
    }

    private static SequencedMap<String, String> proposedTypes(
            Session session, PgTable source, Map<String, Value> values, List<String> key) {
        SequencedMap<String, String> types = new LinkedHashMap<>();
        values.forEach((name, value) -> {
            int dimensions = value.origin()
                    .filter(_ -> value.type().element() != null)
                    .flatMap(column -> session.first(DIMENSIONS, row -> row.getInt(1), source.oid(), column.name()))
                    .orElse(0);
            types.put(name, Conversion.proposedType(value.type(), value.nullable() && !key.contains(name), dimensions));
        });
        return types;
    }

    private static Column column(Field field, Value value, List<String> key) {
        ChType type = field.type().bare();
        Conversion conversion = Conversion.between(value.type(), type)
                .orElseThrow(() -> new Refusal("column %s is %s, and %s is %s; convert it under columns"
                        .formatted(
                                field.name(),
                                field.type(),
                                value.expression(),
                                value.type().sql())));
        Column column = new Column(value.expression(), value.origin(), value.type(), conversion);
        if (key.contains(field.name()) && column.isCutBy(field)) {
            throw new Refusal(
                    "the key column %s is %s, which cuts its timestamps, so rows cannot be told apart; make it DateTime64(6), or set another key"
                            .formatted(field.name(), field.type()));
        }
        return column;
    }

    /** Refuses if, of the rows that meet the condition, one has no key or would be merged with another. */
    public void refuseLostRows(Session session, String condition) {
        keyless(session, condition).ifPresent(reject -> {
            throw new Refusal(reject.cause());
        });
        new Merging(this).refuseIn(session, condition);
    }

    /** One reject for all the rows that meet the condition and have a NULL in their key, if there are any. */
    Optional<Reject> keyless(Session session, String condition) {
        for (PgTable.Column column : key) {
            String nulls = "SELECT 1 FROM %s WHERE %s IS NULL AND %s LIMIT 1"
                    .formatted(source.sql(), PgSql.name(column.name()), condition);
            if (column.nullable() && session.first(nulls, _ -> true).isPresent()) {
                return Optional.of(new Reject(
                        Rejects.KEYLESS,
                        column.name(),
                        "the key column " + column.name() + " is NULL in some rows, which could not be found"
                                + " again; set another key, or leave them out with where",
                        "[]"));
            }
        }
        return Optional.empty();
    }

    /** The query for the rows that meet a condition. */
    public String select(String condition) {
        return columns.stream()
                .map(column -> column.expression() + column.conversion().cast())
                .collect(Collectors.joining(", ", "SELECT ", " FROM " + source.sql() + " WHERE " + condition));
    }

    public List<String> keyNames() {
        return key.stream().map(PgTable.Column::name).toList();
    }

    /** The source's key columns, quoted, with commas between. */
    public String keyList() {
        return PgSql.names(keyNames());
    }

    /** For a plan: the columns that could reject a row, each with an example. */
    public List<String> risks() {
        Block trial = target.newBlock();
        List<String> risks = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
            Column column = columns.get(i);
            String name = target.fields().get(i).name();
            boolean nullable = i >= key.size()
                    && column.origin().map(PgTable.Column::nullable).orElse(true);
            column.conversion()
                    .risk(trial.column(i), nullable)
                    .ifPresent(cause -> risks.add("Column " + name + " could reject a row: " + cause + "."));
        }
        return risks;
    }
}

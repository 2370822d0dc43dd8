package io.tidemark.transfer;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.Field;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Refuses a Replacing target that could keep only one of several source rows, with no version to say which.
 *
 * <p>Only the columns that the job fills and that stand by themselves in the target's keys are sure to keep rows
 * apart. One that ClickHouse computes, or uses within an expression, may come out alike for any two.
 */
public final class Merging {
    /** An index does not reach into the tables that inherit from its own. */
    private static final String UNIQUE_INDEX = """
            SELECT 1 FROM pg_index i WHERE indrelid = ?::oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
              AND NOT EXISTS (SELECT FROM pg_class WHERE oid = i.indrelid AND relkind = 'r' AND relhassubclass)
              AND ARRAY(SELECT attname::text FROM pg_attribute
                        WHERE attrelid = i.indrelid AND attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])) <@ ?::text[]
            """;

    private final Mapping mapping;
    private final Target target;
    private final boolean merges;
    /** The places, in a block, of the columns that keep rows apart. */
    private final int[] telling;
    /** The source's columns that reach those unchanged. None is NULL, which a unique index lets repeat. */
    private final List<PgTable.Column> unchanged;

    public Merging(Mapping mapping) {
        this.mapping = mapping;
        target = mapping.target();
        merges = target.isReplacing()
                && target.version().filter(name -> target.indexOf(name) >= 0).isEmpty();
        telling = IntStream.range(0, target.fields().size())
                .filter(place ->
                        target.table().keepsApartBy(target.fields().get(place).name()))
                .toArray();
        unchanged = Arrays.stream(telling)
                .filter(place -> !isCut(place))
                .boxed()
                .flatMap(place -> mapping.columns().get(place).origin().stream())
                .filter(column -> !column.nullable() || mapping.key().contains(column))
                .toList();
    }

    /** Whether no two rows that meet the condition agree in the expressions, which tell at least what the columns do. */
    static boolean isUnique(
            Session session, PgTable source, List<PgTable.Column> columns, List<String> expressions, String condition) {
        String[] names = columns.stream().map(PgTable.Column::name).toArray(String[]::new);
        String places = IntStream.rangeClosed(1, expressions.size())
                .mapToObj(String::valueOf)
                .collect(Collectors.joining(", "));
        String shared = "SELECT %s FROM %s WHERE %s GROUP BY (%s) HAVING count(*) > 1 LIMIT 1"
                .formatted(String.join(", ", expressions), source.sql(), condition, places);
        return session.first(UNIQUE_INDEX, _ -> true, source.oid(), names).isPresent()
                || session.first(shared, _ -> true).isEmpty();
    }

    /** Before a run. Where an index leads to the key, the table is not read: {@link #refuseIn(Block)} sees to it. */
    void refuseIn(Session session, String condition) {
        boolean leftToBlocks = unchanged.containsAll(mapping.key())
                && primaryKey().stream().limit(1).anyMatch(unchanged::contains);
        List<String> expressions =
                Arrays.stream(telling).mapToObj(this::asStored).toList();
        if (merges
                && !leftToBlocks
                && !NewTable.isProposed(target.table())
                && !isUnique(session, mapping.source(), unchanged, expressions, condition)) {
            throw refusal();
        }
    }

    /** Rows that share a key are in one block. */
    public void refuseIn(Block rows) {
        boolean unique = !primaryKey().isEmpty() && unchanged.containsAll(primaryKey());
        if (merges
                && !unique
                && unchanged.containsAll(mapping.key())
                && !rows.hasRisingKeys()
                && Hashes.repeat(rows.rows(), row -> rows.hash(row, telling))) {
            throw refusal();
        }
    }

    private List<PgTable.Column> primaryKey() {
        return mapping.source().primaryKey().stream()
                .map(mapping.source()::requireColumn)
                .toList();
    }

    private boolean isCut(int place) {
        return mapping.columns().get(place).isCutBy(target.fields().get(place));
    }

    /** An expression that is alike for two rows if the target's column would be. */
    private String asStored(int place) {
        Mapping.Column column = mapping.columns().get(place);
        int digits = target.fields().get(place).type().secondDigits();
        return isCut(place)
                ? "floor(extract(epoch FROM %s) %s)"
                        .formatted(column.expression(), digits < 0 ? "/ 86400" : "* 1e" + digits)
                : column.expression() + column.conversion().cast();
    }

    private Refusal refusal() {
        String names = Arrays.stream(telling)
                .mapToObj(target.fields()::get)
                .map(Field::name)
                .collect(Collectors.joining(", "));
        return new Refusal(
                "%s is sure to keep only one row for each (%s), and %s has several; add columns that tell them apart to its ORDER BY, each by itself, or map a version column that says which is to win"
                        .formatted(target.name(), names, mapping.source().sql()));
    }
}

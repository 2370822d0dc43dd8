package io.tidemark.transfer;

import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.ChType;
import io.tidemark.clickhouse.Misfit;
import io.tidemark.clickhouse.Vector;
import io.tidemark.postgres.CopyRow;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgType;
import io.tidemark.postgres.PgType.Form;
import io.tidemark.postgres.Session;
import io.tidemark.run.Reject;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads PostgreSQL rows straight into blocks. Thread-safe. */
public final class RowReader {
    /** No block holds more than this for one row. */
    public static final int LARGEST_ROW = 32 << 20;

    private static final int BYTES_PER_CHECK = 1 << 16;
    /** What a reject takes in memory. */
    private static final int REJECT_BYTES = 4096;

    /** A chunk is too short to repay compiling, and workers would take the application's cores. */
    private static final String PREPARE = """
            SELECT CASE WHEN pg_is_in_recovery()
                        THEN coalesce(pg_last_xact_replay_timestamp(), (SELECT checkpoint_time FROM pg_control_checkpoint()))
                        ELSE now() END,
                   set_config('jit', 'off', true), set_config('max_parallel_workers_per_gather', '0', true)
            """;

    /**
     * What a read brought.
     *
     * @param at no later than the snapshot that was read; on a standby, its replay time
     * @param complete false if it stopped at the limit, in which case the block is of no use
     */
    public record Read(Instant at, List<Reject> rejects, boolean complete) {}

    private final Mapping mapping;
    private final Conversion[] conversions;

    public RowReader(Mapping mapping) {
        this.mapping = mapping;
        conversions = mapping.columns().stream().map(Mapping.Column::conversion).toArray(Conversion[]::new);
    }

    /**
     * Adds the rows that meet a condition to the block, unless that takes more than so many bytes. Call it in a
     * transaction; after a read that is not complete, that can only end.
     */
    public Read read(Session session, String condition, Block block, long maxBytes) throws SQLException {
        Instant at = prepare(session);
        List<Reject> rejects = new ArrayList<>();
        boolean complete = stream(
                session,
                condition,
                block,
                rejects::add,
                () -> block.rows() + rejects.size() <= 1
                        || block.bytes() + (long) rejects.size() * REJECT_BYTES <= maxBytes);
        return new Read(at, rejects, complete);
    }

    /** Readies a transaction for reading, and returns a time no later than its snapshots. */
    public static Instant prepare(Session session) {
        return session.first(
                        PREPARE, row -> row.getObject(1, OffsetDateTime.class).toInstant())
                .orElseThrow();
    }

    /** Adds rows to the block for as long as {@code goOn}, which is asked every few rows and may empty it, agrees. */
    boolean stream(Session session, String condition, Block block, Consumer<Reject> rejects, BooleanSupplier goOn)
            throws SQLException {
        int[] unchecked = {0};
        return CopyRow.forEach(session, mapping.select(condition), row -> {
            Reject reject = add(row, block);
            if (reject != null) {
                rejects.accept(reject);
            }
            unchecked[0] += row.bytes().length;
            if (unchecked[0] < BYTES_PER_CHECK && reject == null) {
                return true;
            }
            unchecked[0] = 0;
            return goOn.getAsBoolean();
        });
    }

    private @Nullable Reject add(CopyRow row, Block block) {
        if (row.bytes().length > LARGEST_ROW) {
            return Rejects.of(keyOf(row), "", "the row is larger than " + (LARGEST_ROW >> 20) + " MB");
        }
        int column = 0;
        try {
            for (; column < conversions.length; column++) {
                conversions[column].copy(row, block.column(column));
            }
            block.endRow();
            return null;
        } catch (Misfit misfit) {
            block.dropRow();
            return Rejects.of(keyOf(row), block.fields().get(column).name(), String.valueOf(misfit.getMessage()));
        }
    }

    /** The key itself may be what does not fit, so it is read again, as text. */
    private List<String> keyOf(CopyRow row) {
        row.rewind();
        List<String> key = new ArrayList<>();
        for (int i = 0; i < mapping.key().size(); i++) {
            int dimensions = conversions[i].dimensions();
            String type = "Array(".repeat(dimensions) + "Nullable(String)" + ")".repeat(dimensions);
            Vector text = Vector.of(ChType.parse(type)).orElseThrow();
            conversions[i].copy(row, text);
            key.add(String.valueOf(literalText(i, text, 0)));
        }
        return key;
    }

    /** A value of a block's column, as PostgreSQL reads it. */
    @Nullable
    String literalText(int column, Vector values, int row) {
        return conversions[column].form() == Form.BYTES && conversions[column].dimensions() == 0 && !values.isNull(row)
                ? "\\x" + HexFormat.of().formatHex(values.binary(row))
                : values.text(row);
    }

    /** The key of a block's row, as PostgreSQL reads it and as a reject names it. */
    public List<String> keyOf(Block block, int row) {
        return IntStream.range(0, mapping.key().size())
                .mapToObj(i -> String.valueOf(literalText(i, block.column(i), row)))
                .toList();
    }

    /** A condition that holds for the source's rows that share a key with a row of the block. */
    public String hasKeyOf(Block rows) {
        return hasKey(IntStream.range(0, rows.rows())
                .mapToObj(row -> keyOf(rows, row))
                .toList());
    }

    /** A condition that holds for the source's rows with one of these keys. */
    public String hasKey(List<List<String>> keys) {
        List<String> values = new ArrayList<>();
        List<String> arrays = new ArrayList<>();
        List<String> names = new ArrayList<>();
        for (int i = 0; i < mapping.key().size(); i++) {
            int place = i;
            names.add("c" + i);
            values.add("c" + i + cast(mapping.columns().get(i).type()));
            arrays.add(array(keys.stream().map(key -> key.get(place)).toList()));
        }
        return "(%s) IN (SELECT %s FROM unnest(%s) wanted (%s))"
                .formatted(
                        mapping.keyList(),
                        String.join(", ", values),
                        String.join(", ", arrays),
                        String.join(", ", names));
    }

    /** The target's integers may be wider than the source's. */
    static String cast(PgType type) {
        return type.isInteger() ? "::bigint" : "::" + type.sql();
    }

    public static String array(List<? extends @Nullable String> texts) {
        return PgSql.literal(texts.stream()
                        .map(text -> text == null
                                ? "NULL"
                                : '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"')
                        .collect(Collectors.joining(",", "{", "}")))
                + "::text[]";
    }
}

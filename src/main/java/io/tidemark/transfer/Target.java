package io.tidemark.transfer;

import com.clickhouse.data.ClickHouseFormat;
import io.tidemark.base.Refusal;
import io.tidemark.base.Spelling;
import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ChType;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.Field;
import io.tidemark.clickhouse.Statement;
import io.tidemark.clickhouse.TableName;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The ClickHouse table that a job fills, the columns that it fills, and the rows that are there. */
public final class Target {
    private static final String NAME = "(`(?:[^`\\\\]|\\\\.)+`|\\w+)";
    /** A replicated engine's first arguments are quoted texts; the version and the deletion mark follow. */
    private static final Pattern REPLACING =
            Pattern.compile("\\w*ReplacingMergeTree\\((?:'[^']*'(?:, )?)*+" + NAME + "(?:, " + NAME + ")?\\)");

    private static final int BYTES_PER_READ = 1 << 20;
    /** The keys travel within the SQL, which is copied a dozen times on its way. */
    private static final int KEY_BYTES_PER_LOOK_UP = 1 << 20;

    private final ClickHouse clickHouse;
    private final ChTable table;
    private final List<Field> fields;
    private final int keyWidth;
    private final Optional<String> stamp;

    /**
     * Refuses a table or a column that cannot be filled exactly. Changes nothing.
     *
     * @param key the target's columns that identify a source row
     * @param filled the columns that the source has values for; blocks have the key's first, then these in order
     * @param mayBeNull whether the source may have NULL for a column
     */
    public Target(
            ClickHouse clickHouse, ChTable table, List<String> key, List<String> filled, Predicate<String> mayBeNull) {
        if (!Set.of("MergeTree", "ReplacingMergeTree").contains(table.family())) {
            throw new Refusal(
                    table.name() + " has the engine " + table.engine() + ", so what an interrupted insert left"
                            + " cannot be read back; fill a MergeTree or ReplacingMergeTree table");
        }
        this.clickHouse = clickHouse;
        this.table = table;
        keyWidth = key.size();
        fields = Stream.concat(key.stream(), filled.stream())
                .distinct()
                .map(name -> Field.of(clickHouse, insertable(table, name), !key.contains(name) && mayBeNull.test(name)))
                .toList();
        stamp = version().filter(name -> indexOf(name) < 0).filter(this::needsStamp);
    }

    /** The column of this name, or a refusal if there is none that keeps what an insert gives it. */
    public static ChTable.Column insertable(ChTable table, String name) {
        List<String> names = table.columns().stream().map(ChTable.Column::name).toList();
        ChTable.Column column = table.column(name)
                .orElseThrow(() -> new Refusal(table.name() + " has no column " + name + Spelling.hint(name, names)));
        if (!column.insertable()) {
            throw new Refusal("column " + name + " of " + table.name() + " is " + column.defaultKind()
                    + ", so it cannot be filled; take it out of columns");
        }
        if (column.defaultKind().equals("EPHEMERAL")) {
            throw new Refusal("column " + name + " of " + table.name()
                    + " is EPHEMERAL, so what it was given cannot be read back; make it an ordinary column");
        }
        return column;
    }

    private boolean needsStamp(String version) {
        ChTable.Column column = table.column(version).orElseThrow();
        if (!column.insertable() && !column.defaultExpression().contains("now")) {
            return false;
        }
        if (!column.insertable() || !ChType.parse(column.type()).name().startsWith("DateTime")) {
            throw new Refusal(
                    "the version column " + version + " of " + name() + " gets no value from the source and"
                            + " cannot take the time of the read, so an old row could replace a newer one; map it under columns");
        }
        return true;
    }

    public ChTable table() {
        return table;
    }

    public TableName name() {
        return table.name();
    }

    public List<Field> fields() {
        return fields;
    }

    public List<Field> key() {
        return fields.subList(0, keyWidth);
    }

    /** The column's place in a block, or -1 if the job does not fill it. */
    public int indexOf(String column) {
        return fields.stream().map(Field::name).toList().indexOf(column);
    }

    public boolean isReplacing() {
        return table.family().equals("ReplacingMergeTree");
    }

    /** A Replacing table's version column. */
    public Optional<String> version() {
        return engineArgument(1);
    }

    /** A Replacing table's column that marks a row as deleted. */
    public Optional<String> deletionMark() {
        return engineArgument(2);
    }

    /** The version column, if it takes the time at which the source was read. */
    public Optional<String> stamp() {
        return stamp;
    }

    private Optional<String> engineArgument(int place) {
        Matcher engine = REPLACING.matcher(table.engineFull());
        return Optional.ofNullable(engine.lookingAt() ? engine.group(place) : null)
                .map(name -> name.replaceAll("^`|`$|\\\\(.)", "$1"));
    }

    /** A time as SQL. */
    public static String time(Instant time) {
        return "fromUnixTimestamp64Micro(toInt64(" + ChronoUnit.MICROS.between(Instant.EPOCH, time) + "), 'UTC')";
    }

    public Block newBlock() {
        return new Block(fields, keyWidth);
    }

    /** An empty block of the key's columns alone. */
    public Block newKeys() {
        return new Block(key(), keyWidth);
    }

    /** For a plan: the table, and what a run does to it. */
    public String describe(boolean hasRows) {
        String empty = NewTable.isProposed(table) ? "will be created" : "empty";
        String filled = isReplacing() ? "has rows, which are replaced" : "has rows, and gets only the missing ones";
        return name() + " (" + table.engine() + "): " + (hasRows ? filled : empty);
    }

    /** For what follows a run, which creates a missing table. */
    public void requireCreated() {
        if (NewTable.isProposed(table)) {
            throw new Refusal("ClickHouse has no table " + name() + " yet; run the job first");
        }
    }

    public boolean hasRows() {
        return (!NewTable.isProposed(table) || ChTable.find(clickHouse, name()).isPresent())
                && !clickHouse
                        .list(statement("SELECT 1 FROM " + name().sql() + " LIMIT 1"), Object.class)
                        .isEmpty();
    }

    /** The block without the rows that the source itself marks as deleted, which a read of the table does not show. */
    public Block live(Block rows) {
        int mark = deletionMark().map(this::indexOf).orElse(-1);
        return mark < 0 ? rows : rows.filter(row -> "0".equals(rows.column(mark).text(row)));
    }

    /** Hands over every live row, a few at a time in one block that is used again. */
    public void scan(Consumer<Block> rows) {
        select(liveRows(), rows);
    }

    /** As {@link #scan}, for the rows that share a key with a row of the given block. */
    public void lookUp(Block keys, Consumer<Block> rows) {
        Slices.of(keys.keys(), KEY_BYTES_PER_LOOK_UP, some -> {
            if (!some.isEmpty()) {
                select(liveRows(some), rows);
            }
        });
    }

    /** What a {@code DELETE} takes: the rows with these keys, but for those read from the source after the given time. */
    String deletable(Block keys, Instant notAfter) {
        // A mutation ignores transform_null_in, but within an array NULL equals NULL.
        String among = hasNullableKey() ? among("[tuple(%s)] IN (SELECT [tuple(*)] FROM %s)", keys) : hasKeyOf(keys);
        return name().sql() + " WHERE " + among + " AND " + readBy(notAfter);
    }

    /** A condition that leaves out the rows which are known to have been read from the source after this time. */
    String readBy(Instant time) {
        return stamp.map(column -> ChSql.name(column) + " <= " + time(time)).orElse("1");
    }

    /** What to select from, in a {@link #statement}, for the live rows with these keys. A {@code WHERE} may follow. */
    public String liveRows(Block keys) {
        // Rows that replace each other have one key, so the others need not be merged to be left out.
        return liveRows() + " PREWHERE " + hasKeyOf(keys);
    }

    private String liveRows() {
        return name().sql() + (isReplacing() ? " FINAL" : "");
    }

    /** A condition, for a {@link #statement}, that holds for the rows that share a key with a row of the block. */
    public String hasKeyOf(Block rows) {
        return among("(%s) IN (SELECT * FROM %s)", rows);
    }

    private boolean hasNullableKey() {
        return key().stream().anyMatch(field -> field.type().isNullable());
    }

    /** Fills in the key's columns, and a table of the block's keys. */
    private String among(String template, Block rows) {
        Block keys = rows.keys();
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            keys.write(bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        String sent = "format(Native, %s, base64Decode('%s'))"
                .formatted(ChSql.literal(keys.structure()), Base64.getEncoder().encodeToString(bytes.toByteArray()));
        return template.formatted(ChSql.names(key().stream().map(Field::name).toList()), sent);
    }

    /** A statement that may be long, and that sees what any replica has been sent. */
    public Statement statement(String sql) {
        return Statement.of(sql)
                .with("max_query_size", Math.max(1 << 18, 4L * sql.length()))
                .with("transform_null_in", hasNullableKey() ? 1 : 0)
                .with("select_sequential_consistency", table.isReplicated() ? 1 : 0);
    }

    private void select(String from, Consumer<Block> consumer) {
        Block rows = newBlock();
        String sql = "SELECT " + rows.selectList() + " FROM " + from;
        clickHouse.stream(statement(sql), ClickHouseFormat.RowBinary, response -> {
            rows.read(response, BYTES_PER_READ, consumer);
            return rows;
        });
    }
}

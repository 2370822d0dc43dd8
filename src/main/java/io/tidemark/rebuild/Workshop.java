package io.tidemark.rebuild;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.Statement;
import io.tidemark.clickhouse.TableName;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * The objects and statements of one job's rebuilds, all named {@code PREFIX FENCE_RANDOM_ROLE}. An owner removes only
 * those with a fence up to its own, so one that wakes late cannot touch its successor's.
 */
record Workshop(ClickHouse clickHouse, String prefix, long fence) {
    record Made(String database, String name, String engine, boolean inner) {
        TableName table() {
            return new TableName(database, name);
        }
    }

    static final String DATABASE = "tidemark";

    private static final String SCRATCH = "scratch";
    private static final int LONGEST_LABEL = 80;
    private static final int COMMANDS_AT_ONCE = 100;
    private static final List<String> SUSPICIOUS = List.of(
            "low_cardinality_types",
            "fixed_string_types",
            "variant_types",
            "indices",
            "codecs",
            "primary_key",
            "ttl_expressions");

    /** @param owner tells this job from all others that share the server */
    static Workshop of(ClickHouse clickHouse, TableName view, String owner, long fence) {
        String label = view.toString().replaceAll("\\W", "_");
        return new Workshop(
                clickHouse,
                "rebuild_%s_%s_"
                        .formatted(
                                label.substring(0, Math.min(label.length(), LONGEST_LABEL)),
                                Hashing.murmur3_32_fixed().hashString(owner + view, UTF_8)),
                fence);
    }

    static boolean isOurs(TableName table) {
        return table.table().matches("rebuild_.*_[0-9a-f]{8}_\\d+_.*");
    }

    static void createDatabase(ClickHouse clickHouse) {
        clickHouse.execute("CREATE DATABASE IF NOT EXISTS " + DATABASE + " ENGINE = Atomic");
    }

    static void drop(ClickHouse clickHouse, TableName table) {
        clickHouse.execute(
                unchecked(Statement.of("DROP TABLE IF EXISTS " + table.sql())).with("max_table_size_to_drop", 0));
    }

    /** Lets a table be swapped or dropped although a dictionary or view names it: they follow the name. */
    static Statement unchecked(Statement statement) {
        return statement.with("check_table_dependencies", 0).with("check_referential_table_dependencies", 0);
    }

    /** A start for names that has not been used before. */
    String freshName() {
        return prefix + fence + "_" + UUID.randomUUID().toString().substring(0, 8) + "_";
    }

    /** A name for a table that the next step drops. */
    TableName scratch() {
        return new TableName(DATABASE, freshName() + SCRATCH);
    }

    Statement statement(String sql) {
        return Statement.of(sql)
                .named("tidemark-" + freshName())
                .within(Duration.ofDays(1))
                .with("max_execution_time", 0)
                .with("max_partition_size_to_drop", 0);
    }

    /** Accepts whatever the server accepted in the table or view that this one copies. */
    void create(String sql) {
        Statement statement = statement("CREATE " + sql).with("flatten_nested", 0);
        for (String oddity : SUSPICIOUS) {
            statement = statement.with("allow_suspicious_" + oddity, 1);
        }
        clickHouse.execute(statement);
    }

    void create(TableName table, String definition) {
        create("TABLE IF NOT EXISTS " + table.sql() + " " + definition);
    }

    /** An INSERT of rows that may be in any partitions and may equal those of another. */
    Statement insert(String sql) {
        Statement statement = statement(sql);
        return statement.with("max_partitions_per_insert_block", 0).with("insert_deduplication_token", statement.id());
    }

    long run(String sql) {
        return clickHouse.execute(statement(sql));
    }

    /** Creates a table whose parts stay as they are. */
    void createStill(TableName table, String definition) {
        create(table, definition);
        run("SYSTEM STOP MERGES " + table.sql());
    }

    /** Copies by hard links. */
    void link(TableName from, TableName to) {
        run("ALTER TABLE " + to.sql() + " ATTACH PARTITION ALL FROM " + from.sql());
    }

    /** Each partition leaves as it arrives, so after a crash the same call moves the rest. */
    void move(TableName from, TableName to, Predicate<String> chosen) {
        alter(from, from, chosen, id -> "MOVE PARTITION ID " + id + " TO TABLE " + to.sql());
    }

    /** Replaces partitions by hard links to another table's. Unlike {@link #link}, it may be repeated. */
    void copy(TableName from, TableName to, Predicate<String> chosen) {
        alter(to, from, chosen, id -> "REPLACE PARTITION ID " + id + " FROM " + from.sql());
    }

    private void alter(TableName table, TableName from, Predicate<String> chosen, UnaryOperator<String> command) {
        List<String> commands = Parts.of(clickHouse, from).partitions().stream()
                .filter(chosen)
                .map(partition -> command.apply(ChSql.literal(partition)))
                .toList();
        Lists.partition(commands, COMMANDS_AT_ONCE)
                .forEach(some -> run("ALTER TABLE " + table.sql() + " " + String.join(", ", some)));
    }

    void endStatements() {
        clickHouse.end("tidemark-" + prefix);
    }

    /** Takes from earlier owners and failed steps the tables through which they could still insert or swap. */
    void dropScratch(String except) {
        made().stream()
                .filter(made -> made.name().endsWith(SCRATCH) && !made.name().equals(except))
                .forEach(made -> drop(clickHouse, made.table()));
    }

    void dropAll() {
        dropAllBut(List.of());
    }

    /** An insert fails if it finds a view but not its table, so views go first, and such inserts are let past. */
    void dropAllBut(List<TableName> needed) {
        List<Made> views = made().stream()
                .filter(made -> made.engine().equals("MaterializedView"))
                .toList();
        for (Made view : views) {
            if (view.inner()) {
                TableName silent = scratch();
                create(
                        silent,
                        "ENGINE = Null EMPTY AS SELECT * FROM " + view.table().sql());
                run("ALTER TABLE %s MODIFY QUERY SELECT * FROM %s"
                        .formatted(view.table().sql(), silent.sql()));
            } else {
                drop(clickHouse, view.table());
            }
        }
        if (!views.isEmpty()) {
            Inserts.awaitStarting(clickHouse);
        }
        views.stream().filter(Made::inner).forEach(view -> drop(clickHouse, view.table()));
        made().stream()
                .map(Made::table)
                .filter(table -> !needed.contains(table))
                .forEach(table -> drop(clickHouse, table));
    }

    private List<Made> made() {
        return clickHouse
                .list(
                        "SELECT database, name, engine, database != '%s' AS inner FROM system.tables WHERE startsWith(name, %s)"
                                .formatted(DATABASE, ChSql.literal(prefix)),
                        Made.class)
                .stream()
                .filter(made ->
                        Long.parseLong(made.name(), prefix.length(), made.name().indexOf('_', prefix.length()), 10)
                                <= fence)
                .toList();
    }
}

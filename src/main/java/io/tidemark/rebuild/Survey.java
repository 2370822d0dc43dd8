package io.tidemark.rebuild;

import com.google.common.base.Splitter;
import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.base.Spelling;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ChTable.Column;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Design.Change;
import io.tidemark.rebuild.ViewQuery.Output;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Reads a view from the catalog, and refuses it unless it can be rebuilt exactly. */
final class Survey {
    record Described(String name, String type) {}

    private static final Pattern COMBINATOR = Pattern.compile(
            "(If|SimpleState|State|Merge|Array|Map|ForEach|Distinct|OrDefault|OrNull|Resample|ArgMin|ArgMax|Tuple)$");
    private static final String NUMBER = "(U?Int|Float)\\d+";

    private final ClickHouse clickHouse;
    private final Dataflow dataflow;
    private final Predicate<String> isAggregate;

    Survey(ClickHouse clickHouse) {
        this.clickHouse = clickHouse;
        this.dataflow = new Dataflow(clickHouse);
        this.isAggregate = aggregates(clickHouse.aggregates());
    }

    /** Recognizes these functions, with any combinators. */
    static Predicate<String> aggregates(Set<String> lowerCaseNames) {
        return function -> {
            for (String name = function, longer = ""; !name.equals(longer); ) {
                if (lowerCaseNames.contains(name.toLowerCase(Locale.ROOT))) {
                    return true;
                }
                longer = name;
                name = COMBINATOR.matcher(name).replaceFirst("");
            }
            return false;
        };
    }

    static ChTable view(ClickHouse clickHouse, TableName name) {
        ChTable view = ChTable.find(clickHouse, name)
                .orElseThrow(() -> new Refusal("ClickHouse has no view " + name
                        + Spelling.hint(
                                name.table(),
                                clickHouse.texts("SELECT name FROM system.tables WHERE engine = 'MaterializedView'"
                                        + " AND database = " + ChSql.literal(name.database())))));
        if (!view.engine().equals("MaterializedView")) {
            throw new Refusal(name + " is a " + view.engine() + " table; name the materialized view that feeds it");
        }
        return view;
    }

    static TableName targetOf(ChTable view) {
        return Dataflow.namedTarget(view.createQuery())
                .orElse(Dataflow.innerTable(view.name().database(), view.uuid()));
    }

    static String selectOf(ClickHouse clickHouse, TableName view) {
        return clickHouse
                .texts("SELECT as_select FROM system.tables WHERE database = %s AND name = %s"
                        .formatted(ChSql.literal(view.database()), ChSql.literal(view.table())))
                .getFirst();
    }

    static Map<String, String> describe(ClickHouse clickHouse, String select) {
        Map<String, String> types = new LinkedHashMap<>();
        clickHouse
                .list("DESCRIBE (" + select + ")", Described.class)
                .forEach(column -> types.put(column.name(), column.type()));
        return types;
    }

    /** As {@link #blueprint}, and also refuses if a view further down could not follow. */
    Blueprint withDownstream(TableName name, Change change) {
        Blueprint blueprint = blueprint(name, change);
        for (TableName next : blueprint.downstream()) {
            try {
                Blueprint follower = withDownstream(next, Change.NONE);
                if (blueprint.changesTable()) {
                    String rows = "(SELECT * FROM null(%s))"
                            .formatted(ChSql.literal(String.join(
                                    ", ",
                                    blueprint.target().table().columns().stream()
                                            .map(column -> ChSql.name(column.name()) + " " + column.type())
                                            .toList())));
                    accepted(
                            "the new table",
                            () -> describe(clickHouse, follower.query().over(rows)));
                }
            } catch (Refusal e) {
                throw new Refusal(next + " reads " + blueprint.old().name() + " and would have to be rebuilt too, but "
                        + e.getMessage());
            }
        }
        return blueprint;
    }

    Blueprint blueprint(TableName name, Change change) {
        ChTable view = view(clickHouse, name);
        List<Token> create = Token.parse(view.createQuery());
        if (Token.at(create, Token.find(create, 0, "REFRESH", "AS"), "REFRESH")) {
            throw new Refusal(name + " is refreshable: use SYSTEM REFRESH VIEW");
        }
        requireAtomic(targetOf(view).database());
        ChTable old = ChTable.require(clickHouse, targetOf(view));
        Design current = new Design(selectOf(clickHouse, name), Design.tableOf(old.createQuery()));
        ViewQuery standing = new ViewQuery(current.select(), clickHouse.database(), isAggregate);
        ViewQuery query = change.select()
                .map(text -> new ViewQuery(formatted("select", text), clickHouse.database(), isAggregate))
                .filter(asked -> !asked.source().equals(standing.source())
                        || !asked.over("t").equals(standing.over("t")))
                .orElse(standing);
        if (!query.source().equals(standing.source())) {
            throw new Refusal("the view reads " + standing.source() + " and the new query " + query.source()
                    + ": create a new view for another source");
        }
        String select = query.sql();
        ChTable source = ChTable.require(clickHouse, query.source());
        requireHistory(source);
        requireLocal(source);
        requireLocal(old);
        Target target = Target.of(change.table().map(this::tryOut).orElse(old));
        Target.of(old);

        Map<String, String> types = accepted("the query", () -> describe(clickHouse, select));
        List<Output> outputs = query.outputs(List.copyOf(types.keySet()));
        List<Output> stored = outputs.stream()
                .filter(output -> target.table()
                        .column(output.name())
                        .filter(Column::insertable)
                        .isPresent())
                .toList();
        Blueprint blueprint = new Blueprint(
                view,
                source,
                old,
                target,
                standing,
                query,
                stored,
                stored.equals(outputs),
                current,
                new Design(select, Design.tableOf(target.table().createQuery())),
                dataflow.entrances(source.name()),
                dataflow.viewsOn(old.name()));
        requireOnlyWriter(blueprint);
        requireMergeable(blueprint);
        if (blueprint.changes()) {
            requireSoundChange(blueprint, outputs);
        }
        if (blueprint.changesSelect()) {
            requireSmoothChange(blueprint, types);
        }
        requireRedirected(blueprint);
        if (!target.isIdempotent()) {
            WriteLog.require(clickHouse);
        }
        return blueprint;
    }

    boolean isFedBySource(Blueprint blueprint) {
        return dataflow.viewsOn(blueprint.source().name())
                .contains(blueprint.view().name());
    }

    private void requireAtomic(String database) {
        List<String> engine =
                clickHouse.texts("SELECT engine FROM system.databases WHERE name = " + ChSql.literal(database));
        if (!engine.isEmpty() && !engine.contains("Atomic")) {
            throw new Refusal("the database " + database + " has the engine " + engine.getFirst()
                    + "; the swap needs the view's target in an Atomic database on one server");
        }
    }

    private static void requireHistory(ChTable source) {
        if (!source.family().endsWith("MergeTree")) {
            throw new Refusal(("the view's source %s has the engine %s, which keeps no history to rebuild from:"
                            + " point the view at a MergeTree table that holds the rows")
                    .formatted(source.name(), source.engine()));
        }
    }

    private static void requireLocal(ChTable table) {
        if (table.isReplicated() || table.engine().equals("Distributed")) {
            throw new Refusal(("%s has the engine %s, and a rebuild cannot see inserts on other servers: pause the"
                            + " writers and refill the target with INSERT SELECT")
                    .formatted(table.name(), table.engine()));
        }
    }

    private void requireOnlyWriter(Blueprint blueprint) {
        List<TableName> views = dataflow.viewsInto(blueprint.old().name());
        if (views.size() > 1) {
            throw new Refusal(("%s is fed by several views %s, and rebuilding one would lose the others' rows: give"
                            + " each view a target of its own")
                    .formatted(blueprint.old().name(), views));
        }
        if (blueprint.hasInnerTable() && !blueprint.downstream().isEmpty()) {
            throw new Refusal(blueprint.downstream() + " read the view's inner table, whose name a rebuild changes:"
                    + " give the view a target with TO");
        }
        if (blueprint.entrances().contains(blueprint.old().name())) {
            throw new Refusal("the view's target feeds its own source");
        }
    }

    private static void requireMergeable(Blueprint blueprint) {
        if (blueprint.outputs().isEmpty()) {
            throw new Refusal("the target has none of the columns that the view's query returns");
        }
        for (Column column : blueprint.written()) {
            if (column.defaultKind().equals("EPHEMERAL")) {
                throw new Refusal("the view writes the EPHEMERAL column " + column.name()
                        + ": compute the stored columns in its query instead");
            }
            if (blueprint.target().mergeFunction(column).orElse("").matches("anyLast.*|last_value.*")) {
                throw new Refusal("the column " + column.name() + " keeps the last value to arrive, and the source"
                        + " does not record that order: make it an argMax state over a time");
            }
        }
    }

    private static void requireSoundChange(Blueprint blueprint, List<Output> outputs) {
        for (Output output : outputs) {
            if (!blueprint.outputs().contains(output)) {
                throw new Refusal("the query returns " + output.name() + ", but the target has no column to store it:"
                        + " name it after one with AS, or add one with --table");
            }
            if (blueprint.target().addsUp() && output.groupKey() && !Target.isKey(blueprint.column(output))) {
                throw new Refusal("the query groups by " + output.name() + ", which is missing from the target's sort"
                        + " key, so merges would mix its groups: add it to ORDER BY with --table");
            }
        }
    }

    /** Around the swap the new query also writes into the old table, which must not fail a writer. */
    private void requireSmoothChange(Blueprint blueprint, Map<String, String> types) {
        if (blueprint.hasInnerTable() || !blueprint.changesTable()) {
            return;
        }
        Map<String, String> oldTypes = describe(clickHouse, blueprint.current().select());
        for (Column next : blueprint.written()) {
            String type = types.getOrDefault(next.name(), "");
            blueprint
                    .old()
                    .column(next.name())
                    .filter(old -> !old.type().equals(next.type())
                            && !old.type().equals(type)
                            && !type.equals(oldTypes.get(old.name()))
                            && !(old.type().matches(NUMBER) && type.matches(NUMBER)))
                    .ifPresent(old -> {
                        throw new Refusal(("the column %s changes from %s to %s, which could fail inserts during"
                                        + " the swap: give the new column a new name")
                                .formatted(old.name(), old.type(), type));
                    });
        }
    }

    /** Has ClickHouse's own parser confirm that a slice's query reads the table that it is given, once. */
    private void requireRedirected(Blueprint blueprint) {
        TableName stand = new TableName(Workshop.DATABASE, "snapshot");
        List<String> tables = clickHouse.texts("EXPLAIN AST " + blueprint.select(stand, "1", "1")).stream()
                .map(String::strip)
                .filter(line -> line.matches("(Table)?Identifier .*"))
                .map(line -> Splitter.on(" (alias ")
                        .splitToList(line.substring(line.indexOf(' ') + 1))
                        .getFirst())
                .toList();
        if (tables.contains(blueprint.source().name().toString()) || !tables.contains(stand.toString())) {
            throw new Refusal("the view's query reads " + blueprint.source().name() + " in a way that cannot be"
                    + " limited to a slice: name it once, after FROM");
        }
        accepted(
                "the query, read from a snapshot,",
                () -> describe(clickHouse, blueprint.select(blueprint.source().name(), "1", "1")));
    }

    /** Only ClickHouse can say what a definition means, so it becomes an empty table of ours for a moment. */
    private ChTable tryOut(String text) {
        String definition =
                Design.tableOf(formatted("table", text.strip().startsWith("(") ? "CREATE TABLE t " + text : text));
        List<Token> tokens = Token.parse(definition);
        int engine = Token.find(tokens, 0, "ENGINE") + 2;
        if (engine >= tokens.size()
                || !tokens.get(engine).text().matches("(?!Replicated|Shared)\\w*MergeTree")
                || Token.has(tokens, "SELECT")) {
            throw new Refusal("table must be a CREATE TABLE statement with columns and a MergeTree engine that is"
                    + " not replicated");
        }
        TableName probe = new TableName(Workshop.DATABASE, "probe_" + UUID.randomUUID());
        Workshop.createDatabase(clickHouse);
        try {
            accepted("table", () -> clickHouse.execute("CREATE TABLE " + probe.sql() + " " + definition));
            return ChTable.require(clickHouse, probe);
        } finally {
            Workshop.drop(clickHouse, probe);
        }
    }

    private String formatted(String key, String sql) {
        return accepted(
                key,
                () -> clickHouse
                        .texts("SELECT formatQuerySingleLine(" + ChSql.literal(sql) + ") AS text")
                        .getFirst());
    }

    private static <T> T accepted(String what, Supplier<T> attempt) {
        try {
            return attempt.get();
        } catch (Fault e) {
            if (e.nature() != Fault.Nature.LASTING) {
                throw e;
            }
            throw new Refusal(what + " does not work: " + e.getMessage());
        }
    }
}

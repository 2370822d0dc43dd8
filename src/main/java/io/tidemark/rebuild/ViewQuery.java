package io.tidemark.rebuild;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A view's SELECT, parsed as far as a rebuild needs: which table feeds it, and which rows it must see together. */
final class ViewQuery {
    /**
     * An output column.
     *
     * @param aggregate the aggregate function, if the column is one call of it and nothing else
     * @param aggregated whether it depends on any aggregate
     * @param unstable whether it depends on the clock or on chance
     */
    record Output(String name, Optional<String> aggregate, boolean aggregated, boolean groupKey, boolean unstable) {}

    private record Span(int start, int end) {}

    private static final Pattern UNSTABLE = Pattern.compile(
            "(?i)now(64|InBlock\\w*)?|today|yesterday|UTC_?timestamp|current_(date|timestamp)|rand\\w*|generate\\w*ID\\w*");
    private static final Pattern ACROSS_ROWS = Pattern.compile("neighbor|running\\w+|rowNumberIn\\w+|blockNumber");
    private static final String[] AFTER_GROUP_BY = {"HAVING", "WINDOW", "QUALIFY", "ORDER", "LIMIT", "SETTINGS", "WITH"
    };

    private final String sql;
    private final String database;
    private final Predicate<String> isAggregate;
    private final List<Token> tokens;
    /** The SELECTs that inserted rows pass through, the outermost first. */
    private final List<List<Token>> levels = new ArrayList<>();

    private final TableName source;

    /** @param database in which names without one are looked up */
    ViewQuery(String formattedSql, String database, Predicate<String> isAggregate) {
        this.sql = formattedSql;
        this.database = database;
        this.isAggregate = isAggregate;
        this.tokens = Token.parse(sql);
        this.source = descend(tokens, new HashMap<>());
        requireNamedOnce(source);
    }

    String sql() {
        return sql;
    }

    TableName source() {
        return source;
    }

    /** The query with another table or subquery in the place of its source, under the source's name. */
    String over(String relation) {
        List<Token> level = levels.getLast();
        int first = from(level) + 1;
        int last = Token.at(level, first + 1, ".") ? first + 2 : first;
        String alias = Token.at(level, last + 1, "AS") ? level.get(last + 2).name() : source.table();
        last += Token.at(level, last + 1, "AS") ? 2 : 0;
        last += Token.at(level, last + 1, "FINAL") ? 1 : 0;

        Map<Span, String> edits = new HashMap<>();
        edits.put(new Span(level.get(first).start(), level.get(last).end()), relation + " AS " + ChSql.name(alias));
        Token.groups(level, true).forEach(group -> {
            for (int i = 0; i < group.size(); i++) {
                if (Token.qualifiedName(group, i).equals(Optional.of(source)) && Token.at(group, i + 3, ".")) {
                    edits.put(new Span(group.get(i).start(), group.get(i + 2).end()), ChSql.name(alias));
                }
            }
        });
        StringBuilder edited = new StringBuilder(sql);
        edits.entrySet().stream()
                .sorted(Comparator.comparingInt(edit -> -edit.getKey().start()))
                .forEach(edit ->
                        edited.replace(edit.getKey().start(), edit.getKey().end(), edit.getValue()));
        return edited.toString();
    }

    /** Whether each source row yields its output rows alone. */
    boolean isRowWise() {
        return levels.stream().noneMatch(level -> aggregates(level) || looksAcrossRows(level));
    }

    /** Whether rows meet only in the outermost GROUP BY, whose every group becomes an output row. */
    boolean groupsOnce() {
        return levels.stream().noneMatch(this::looksAcrossRows)
                && levels.stream().skip(1).noneMatch(this::aggregates)
                && !callsAggregate(tokens.subList(0, Token.find(tokens, 0, "SELECT")));
    }

    boolean readsOtherData() {
        return levels.stream().anyMatch(ViewQuery::joins)
                || Token.groups(tokens, true)
                                .filter(group -> from(group) < group.size())
                                .count()
                        > levels.size()
                || calls(tokens).anyMatch(name -> name.matches("dictGet\\w*|dictHas|joinGet\\w*"));
    }

    boolean isUnstable() {
        return levels.stream().flatMap(ViewQuery::calls).anyMatch(UNSTABLE.asMatchPredicate());
    }

    /** What the outermost select list says about each of the query's columns. */
    List<Output> outputs(List<String> names) {
        List<Token> level = levels.getFirst();
        int select = Token.find(level, 0, "SELECT") + 1;
        List<List<Token>> items = Token.splitAtCommas(level.subList(select, from(level)));
        Set<String> aggregateAliases =
                items.stream().filter(this::callsAggregate).map(this::nameOf).collect(Collectors.toSet());
        int group = Math.min(Token.find(level, select, "GROUP") + 2, level.size());
        Set<String> keys = Token.splitAtCommas(level.subList(group, Token.find(level, group, AFTER_GROUP_BY))).stream()
                .flatMap(key -> Stream.of(nameOf(key), textOf(key)))
                .collect(Collectors.toSet());

        Map<String, Output> outputs = new HashMap<>();
        for (int i = 0; i < items.size(); i++) {
            List<Token> item = items.get(i);
            List<Token> value = item.subList(0, Token.find(item, 0, "AS"));
            boolean aggregated = callsAggregate(value)
                    || Token.groups(value, false)
                            .flatMap(List::stream)
                            .anyMatch(token -> aggregateAliases.contains(token.name()));
            boolean oneCall = value.size() > 1
                    && isAggregate.test(value.getFirst().text())
                    && value.stream().skip(1).allMatch(token -> token.is("("));
            boolean groupKey = !aggregated
                    && (Stream.of(nameOf(item), textOf(value), String.valueOf(i + 1))
                                    .anyMatch(keys::contains)
                            || (keys.contains("ALL") && value.getFirst().isName()));
            outputs.put(
                    nameOf(item),
                    new Output(
                            nameOf(item),
                            oneCall ? Optional.of(value.getFirst().text()) : Optional.empty(),
                            aggregated,
                            groupKey,
                            calls(value).anyMatch(UNSTABLE.asMatchPredicate())));
        }
        return names.stream()
                .map(name -> outputs.getOrDefault(name, new Output(name, Optional.empty(), !isRowWise(), false, false)))
                .toList();
    }

    /** The expression of an output column, if every column that it names is certainly the source's own. */
    Optional<List<Token>> expressionOf(String output) {
        List<Token> level = levels.getFirst();
        if (levels.size() > 1 || !groupsOnce() || Token.has(level, "WITH", "JOIN", "ROLLUP", "CUBE", "GROUPING")) {
            return Optional.empty();
        }
        List<List<Token>> items = Token.splitAtCommas(level.subList(Token.find(level, 0, "SELECT") + 1, from(level)));
        return items.stream()
                .filter(item -> nameOf(item).equals(output))
                .findFirst()
                .filter(item -> !usesAliases(item))
                .map(item -> item.subList(0, Token.find(item, 0, "AS")));
    }

    /** Whether an item of the select list names an alias other than its own, which would hide a column of that name. */
    private boolean usesAliases(List<Token> item) {
        Set<String> aliases = Token.groups(tokens, true)
                .flatMap(group -> IntStream.range(1, group.size())
                        .filter(i -> Token.at(group, i - 1, "AS"))
                        .mapToObj(group::get))
                .filter(alias -> !alias.equals(item.getLast()))
                .map(Token::name)
                .collect(Collectors.toSet());
        return Token.groups(item, true).flatMap(List::stream).anyMatch(token -> aliases.contains(token.name()));
    }

    /** Follows the leftmost FROM through subqueries and CTEs, as ClickHouse does. */
    private TableName descend(List<Token> level, Map<String, List<Token>> ctes) {
        if (level.size() == 1 && level.getFirst().isQuery()) {
            return descend(level.getFirst().inside(), ctes);
        }
        requireRepeatable(level);
        levels.add(level);
        for (int i = 2; i < Token.find(level, 0, "SELECT"); i++) {
            if (level.get(i).isQuery() && Token.at(level, i - 1, "AS")) {
                ctes.put(level.get(i - 2).name(), level.get(i).inside());
            }
        }
        int index = from(level) + 1;
        if (index >= level.size() || Token.at(level, index + 1, "(")) {
            throw new Refusal("the view's query reads from no table, so there is nothing to rebuild it from");
        }
        Token first = level.get(index);
        if (first.isQuery()) {
            return descend(first.inside(), ctes);
        }
        Optional<TableName> qualified = Token.qualifiedName(level, index);
        List<Token> cte = qualified.isEmpty() ? ctes.remove(first.name()) : null;
        if (cte == null) {
            return qualified.orElse(new TableName(database, first.name()));
        }
        requireNamedOnce(new TableName(database, first.name()));
        return descend(cte, ctes);
    }

    private static void requireRepeatable(List<Token> level) {
        for (int i = 0; i < level.size(); i++) {
            boolean beforeQuery = Token.at(level, i + 1, "SELECT", "ALL", "DISTINCT", "WITH")
                    || (i + 1 < level.size() && level.get(i + 1).isQuery());
            if (Token.at(level, i, "UNION", "INTERSECT", "EXCEPT") && beforeQuery) {
                throw new Refusal("the view's query has " + level.get(i).text()
                        + ", and live inserts feed only one branch, so a rebuild would differ: give each branch"
                        + " a view and a target of its own");
            }
            if (Token.at(level, i, "RIGHT", "FULL", "PASTE") && Token.at(level, i + 1, "JOIN", "OUTER")) {
                throw new Refusal("the view's query has a " + level.get(i).text()
                        + " JOIN, whose result depends on how rows were inserted: use a LEFT or INNER JOIN");
            }
        }
        int limit = Token.find(level, Token.find(level, 0, "LIMIT") + 1, "LIMIT", "BY");
        boolean perGroup = Token.at(level, limit, "BY") && Token.find(level, limit, "LIMIT") == level.size();
        if (Token.has(level, "LIMIT") && !perGroup) {
            throw new Refusal("the view's query has a LIMIT, which applies to each insert, so a rebuild would"
                    + " differ: remove it");
        }
    }

    private void requireNamedOnce(TableName table) {
        long mentions = Token.groups(tokens, true)
                .mapToLong(group -> IntStream.range(0, group.size())
                        .filter(i -> names(group, i, table))
                        .count())
                .sum();
        if (mentions > 1) {
            throw new Refusal(
                    "the view's query names " + table.table() + " twice (a self-join), and live both mean"
                            + " only the inserted block, so a rebuild would differ: read the second from a copy or a dictionary");
        }
    }

    private boolean names(List<Token> group, int index, TableName table) {
        if (Token.qualifiedName(group, index).equals(Optional.of(table))) {
            return !Token.at(group, index + 3, ".");
        }
        boolean inFromList = Token.at(group, index - 1, ",")
                && from(group) < index
                && index < Token.find(group, from(group), "WHERE", "PREWHERE", "GROUP", "ORDER", "ARRAY", "USING");
        boolean joined = Token.at(group, index - 1, "JOIN") && !Token.at(group, index - 2, "ARRAY");
        return (index - 1 == from(group) || joined || inFromList || Token.at(group, index - 1, "IN"))
                && !Token.at(group, index + 1, ".", "(")
                && table.equals(new TableName(database, group.get(index).name()));
    }

    private static int from(List<Token> level) {
        int index = Token.find(level, Token.find(level, 0, "SELECT"), "FROM");
        while (Token.at(level, index - 1, "DISTINCT") && index < level.size()) {
            index = Token.find(level, index + 1, "FROM");
        }
        return index;
    }

    private static boolean joins(List<Token> level) {
        return IntStream.range(0, level.size())
                .anyMatch(i -> Token.at(level, i, "JOIN") && !Token.at(level, i - 1, "ARRAY"));
    }

    private boolean aggregates(List<Token> level) {
        return Token.has(level, "GROUP") || callsAggregate(level);
    }

    private boolean looksAcrossRows(List<Token> level) {
        return Token.at(level, Token.find(level, 0, "SELECT") + 1, "DISTINCT")
                || Token.has(level, "HAVING", "QUALIFY", "LIMIT", "FILL")
                || Token.groups(level, false).anyMatch(group -> Token.has(group, "OVER"))
                || calls(level).anyMatch(ACROSS_ROWS.asMatchPredicate());
    }

    private boolean callsAggregate(List<Token> expression) {
        return calls(expression).anyMatch(isAggregate);
    }

    /** The functions that an expression calls outside its subqueries. */
    private static Stream<String> calls(List<Token> expression) {
        return Token.groups(expression, false)
                .flatMap(group -> IntStream.range(1, group.size())
                        .filter(i -> group.get(i).is("(")
                                && group.get(i).start() == group.get(i - 1).end())
                        .mapToObj(i -> group.get(i - 1).text()));
    }

    private String nameOf(List<Token> item) {
        boolean named = item.size() == 1
                || Token.at(item, item.size() - 2, "AS")
                || (item.size() == 3 && Token.at(item, 1, "."));
        return named ? item.getLast().name() : textOf(item);
    }

    private String textOf(List<Token> expression) {
        return sql.substring(expression.getFirst().start(), expression.getLast().end());
    }
}

package io.tidemark.rebuild;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ChTable.Column;
import java.util.List;
import java.util.Optional;

/** The shape of a view's table, and what its engine does with rows that share a key. */
record Target(ChTable table, Engine engine) {
    enum Engine {
        PLAIN,
        REPLACING,
        SUMMING,
        AGGREGATING,
        COLLAPSING,
        VERSIONED_COLLAPSING
    }

    static Target of(ChTable table) {
        return new Target(
                table,
                switch (table.family()) {
                    case "MergeTree" -> Engine.PLAIN;
                    case "ReplacingMergeTree" -> Engine.REPLACING;
                    case "SummingMergeTree" -> Engine.SUMMING;
                    case "AggregatingMergeTree" -> Engine.AGGREGATING;
                    case "CollapsingMergeTree" -> Engine.COLLAPSING;
                    case "VersionedCollapsingMergeTree" -> Engine.VERSIONED_COLLAPSING;
                    default ->
                        throw new Refusal("the view's target has the engine " + table.engine()
                                + "; only plain, Replacing, Summing, Aggregating and Collapsing MergeTree tables can"
                                + " be rebuilt");
                });
    }

    /** Whether a row that arrives twice counts once. */
    boolean isIdempotent() {
        return engine == Engine.REPLACING;
    }

    /** Whether the last row of a key to arrive is the one that stays. */
    boolean isOrdered() {
        return engine == Engine.REPLACING || engine == Engine.COLLAPSING;
    }

    boolean addsUp() {
        return engine == Engine.SUMMING || engine == Engine.AGGREGATING;
    }

    /** The columns that the engine names: a version, a sign, or those to sum. */
    List<String> arguments() {
        List<Token> tokens = Token.parse(table.engineFull());
        return Token.at(tokens, 1, "(")
                ? Token.groups(tokens.get(1).inside(), true)
                        .flatMap(List::stream)
                        .filter(Token::isName)
                        .map(Token::name)
                        .toList()
                : List.of();
    }

    static boolean isKey(Column column) {
        return column.inSortingKey() || column.inPartitionKey();
    }

    /** The aggregate function by which the engine merges a column, if it does. */
    Optional<String> mergeFunction(Column column) {
        if (!addsUp() || isKey(column)) {
            return Optional.empty();
        }
        boolean summed = engine == Engine.SUMMING
                && column.type().matches("(U?Int|Float|Decimal).*")
                && (arguments().isEmpty() || arguments().contains(column.name()));
        return stateFunction(column).or(() -> summed ? Optional.of("sum") : Optional.empty());
    }

    /** The function in a type such as {@code AggregateFunction(uniq, UInt64)}. */
    static Optional<String> stateFunction(Column column) {
        List<Token> type = Token.parse(column.type());
        return Token.at(type, 0, "AggregateFunction", "SimpleAggregateFunction")
                ? type.get(1).inside().stream()
                        .filter(Token::isName)
                        .findFirst()
                        .map(Token::text)
                : Optional.empty();
    }

    /** An expression: the row's sorting key as text. */
    String keyText() {
        return table.sortingKey().isEmpty() ? "''" : "toString(tuple(" + table.sortingKey() + "))";
    }

    /** An expression: a hash of the row's sorting key. */
    String keyHash() {
        boolean plain = !table.sortingKey().isEmpty()
                && table.columns().stream().filter(Column::inSortingKey).allMatch(column -> hashes(column.type()));
        return "cityHash64(" + (plain ? table.sortingKey() : keyText()) + ")";
    }

    /** Whether values of the type can be hashed as they are. */
    static boolean hashes(String type) {
        return !type.matches(".*(Nullable|JSON|Dynamic|Variant|Object|Nothing).*");
    }

    static String namesOf(List<Column> columns) {
        return ChSql.names(columns.stream().map(Column::name).toList());
    }
}

package io.tidemark.rebuild;

import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ChTable.Column;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.ViewQuery.Output;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * A view that can be rebuilt exactly, as {@link Survey} found it.
 *
 * @param old the table that the view feeds now
 * @param target the shape that it will have
 * @param standing its query now
 * @param query the one that it will have
 * @param outputs those of the query's columns that the target stores
 * @param entrances the tables whose inserts reach the view
 * @param downstream the views that the target feeds
 */
record Blueprint(
        ChTable view,
        ChTable source,
        ChTable old,
        Target target,
        ViewQuery standing,
        ViewQuery query,
        List<Output> outputs,
        boolean storesAllOutputs,
        Design current,
        Design wanted,
        List<TableName> entrances,
        List<TableName> downstream) {

    boolean hasInnerTable() {
        return Dataflow.namedTarget(view.createQuery()).isEmpty();
    }

    boolean changesSelect() {
        return !wanted.select().equals(current.select());
    }

    boolean changesTable() {
        return !wanted.table().equals(current.table());
    }

    boolean changes() {
        return !wanted.equals(current);
    }

    boolean readsFinal() {
        return Reading.of(source) != Reading.RAW;
    }

    Column column(Output output) {
        return target.table().column(output.name()).orElseThrow();
    }

    List<Column> written() {
        return outputs.stream().map(this::column).toList();
    }

    Optional<Output> output(String name) {
        return outputs.stream().filter(output -> output.name().equals(name)).findFirst();
    }

    /** The query, less the columns that the target lacks: a standing view may have such, but a new one may not. */
    String storedSelect() {
        return storesAllOutputs
                ? wanted.select()
                : "SELECT " + Target.namesOf(written()) + " FROM (" + wanted.select() + ")";
    }

    /** The target's rows from those of a table like the source: all that pass one filter before the query and one after. */
    String select(TableName table, String before, String after) {
        return select(table, Reading.of(source), before, after);
    }

    String select(TableName table, Reading reading, String before, String after) {
        String computed = source.columns().stream()
                .filter(column -> !column.insertable())
                .map(column -> ", " + ChSql.name(column.name()))
                .collect(Collectors.joining());
        String rows = "(SELECT *" + computed + " " + reading.from(table, before) + ")";
        return "SELECT %s FROM (%s) WHERE %s".formatted(Target.namesOf(written()), query.over(rows), after);
    }

    /** Whether the target merges the query's results over any parts of the source into its result over the whole. */
    boolean isAdditive() {
        return target.addsUp()
                && query.groupsOnce()
                && outputs.stream().filter(Output::aggregated).allMatch(this::mergesExactly);
    }

    boolean mergesExactly(Output output) {
        Optional<String> merge = target.mergeFunction(column(output));
        if (output.aggregate().isEmpty() || merge.isEmpty()) {
            return false;
        }
        String function = output.aggregate().get();
        if (column(output).type().startsWith("AggregateFunction")) {
            return function.contains("State");
        }
        String base = function.replaceAll("SimpleState|If$", "");
        return merge.get().equals(base.equals("count") ? "sum" : base);
    }
}

package io.tidemark.copy;

import com.google.common.base.Suppliers;
import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ChType;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.Field;
import io.tidemark.clickhouse.TableName;
import io.tidemark.mongo.SourceCollection;
import io.tidemark.transfer.NewTable;
import io.tidemark.transfer.Target;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What fills which column. The target's key is the collection's name, if a column takes it, and then {@code _id}.
 *
 * @param origins one for each of the target's fields
 */
record Layout(Target target, List<Origin> origins) {
    /** Refuses what cannot be filled exactly. A missing target is proposed, not created. */
    static Layout resolve(CopySpec spec, List<SourceCollection> collections, ClickHouse clickHouse) {
        TableName name = spec.target(clickHouse);
        Supplier<Proposal> sample = Suppliers.memoize(() -> Sample.propose(spec, collections));
        ChTable table = ChTable.find(clickHouse, name).orElseGet(() -> propose(spec, sample.get(), name, clickHouse));
        SequencedMap<String, Origin> byColumn = new LinkedHashMap<>();
        for (ChTable.Column column : table.columns()) {
            boolean stored = column.insertable() && !column.defaultKind().equals("EPHEMERAL");
            if (stored && (!servesEngine(table, column) || sample.get().hasSeen(column.name()))) {
                byColumn.put(column.name(), Origin.byName(column.name()));
            }
        }
        byColumn.putAll(spec.mapped());
        List<String> key = keyOf(byColumn, name);
        Target target = new Target(clickHouse, table, key, List.copyOf(byColumn.keySet()), _ -> true);
        checkId(target);
        return new Layout(
                target,
                target.fields().stream()
                        .map(field -> Objects.requireNonNull(byColumn.get(field.name())))
                        .toList());
    }

    /** Plain MergeTree: a Replacing table would merge the documents whose _id is 1 and "1". */
    private static ChTable propose(CopySpec spec, Proposal sample, TableName name, ClickHouse clickHouse) {
        SequencedMap<String, String> types = sample.columns(spec.from().matchesSeveral());
        SequencedMap<String, Origin> byColumn = new LinkedHashMap<>();
        types.keySet().forEach(column -> byColumn.put(column, Origin.byName(column)));
        byColumn.putAll(spec.mapped());
        return NewTable.propose(clickHouse, name, types, keyOf(byColumn, name), false);
    }

    /** A Replacing table's version and deletion mark, which documents seldom have a field for. */
    private static boolean servesEngine(ChTable table, ChTable.Column column) {
        return Pattern.compile("\\w*ReplacingMergeTree\\(([^)]*, )?`?" + Pattern.quote(column.name()) + "`?[,)]")
                .matcher(table.engineFull())
                .lookingAt();
    }

    private static List<String> keyOf(Map<String, Origin> byColumn, TableName name) {
        String id = holder(Origin.ID, byColumn)
                .orElseThrow(() -> new Refusal("no column of " + name + " gets _id, so its rows cannot be told apart;"
                        + " add a column _id, or map one like columns: {id: _id}"));
        return Stream.concat(holder(Origin.Special.COLLECTION, byColumn).stream(), Stream.of(id))
                .toList();
    }

    private static Optional<String> holder(Origin origin, Map<String, Origin> byColumn) {
        return byColumn.entrySet().stream()
                .filter(entry -> entry.getValue().equals(origin))
                .map(Map.Entry::getKey)
                .findFirst();
    }

    private static void checkId(Target target) {
        Field id = target.key().getLast();
        ChType type = id.type().bare();
        boolean cutsTimes =
                type.name().startsWith("Date") && !(type.name().equals("DateTime64") && type.number(0) >= 3);
        if (cutsTimes || type.isArray() || !id.isComparable()) {
            throw new Refusal(
                    "column " + id.name() + " is " + type + ", which does not keep an _id as it is; make it a String");
        }
        if (target.isReplacing() && !target.table().keepsApartBy(id.name())) {
            throw new Refusal(target.name() + " would merge different documents into one row; add " + id.name()
                    + " to its ORDER BY, by itself");
        }
    }

    boolean namesCollection() {
        return origins.getFirst() == Origin.Special.COLLECTION;
    }

    Converter converter(SourceCollection collection) {
        return new Converter(origins, target.fields().stream().map(Field::type).toList(), collection.name());
    }
}

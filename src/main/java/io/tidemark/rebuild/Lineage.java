package io.tidemark.rebuild;

import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ChTable.Column;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Which partitions of the source feed which of the target, where the two partition keys and the query prove it. */
final class Lineage {
    /** A column under functions of one argument, which are named from the outside in, each before a space. */
    private record Path(String calls, String column) {
        static Optional<Path> of(List<Token> expression) {
            if (expression.size() == 2 && Token.at(expression, 1, "(")) {
                return of(expression.getLast().inside())
                        .map(inner -> inner.under(expression.getFirst().text() + " "));
            }
            return expression.size() == 1 && expression.getFirst().isName()
                    ? Optional.of(new Path("", expression.getFirst().name()))
                    : Optional.empty();
        }

        Path under(String outer) {
            return new Path(outer + calls, column);
        }

        /** How many digits of a partition's id name its year, month or day; 0 if it is none of these. */
        int digits(String columnType) {
            boolean calendar = calls.isEmpty()
                    ? columnType.equals("Date")
                    : columnType.startsWith("Date") && CALENDAR.matcher(calls).matches();
            if (!calendar) {
                return 0;
            }
            return calls.contains("Year") ? 4 : calls.contains("Month") || calls.contains("toYYYYMM ") ? 6 : 8;
        }
    }

    private static final String NUMBERED = "to(Year|YYYYMM|YYYYMMDD) ";
    private static final Pattern CALENDAR = Pattern.compile(
            "(" + NUMBERED + "|to(Date|StartOfYear|StartOfMonth) )(toDate |toStartOf(Year|Month|Day|Hour|Minute) )*");
    /** Years that every date type holds. */
    private static final Pattern PERIOD = Pattern.compile("(19[89]|20\\d)\\d(\\d\\d){0,2}");

    private final ChTable source;
    private final ChTable target;
    private final ViewQuery query;
    private final Map<String, String> outputTypes;

    Lineage(Blueprint blueprint, Map<String, String> outputTypes) {
        this.source = blueprint.source();
        this.target = blueprint.old();
        this.query = blueprint.query();
        this.outputTypes = outputTypes;
    }

    /**
     * Those of the target's partitions that these of the source feed, each with the one that feeds it alone, or with ""
     * if several do. Empty unless each of the source's is accounted for.
     */
    Map<String, String> fedBy(Collection<String> sourceIds, Collection<String> targetIds) {
        Optional<Path> from = Path.of(Token.parse(source.partitionKey()));
        Optional<Path> to = Path.of(Token.parse(target.partitionKey()))
                .flatMap(key -> origin(key.column()).map(output -> output.under(key.calls())));
        boolean same = hasSameKey() || (from.isPresent() && from.equals(to));
        String type = from.flatMap(key -> source.column(key.column()))
                .map(Column::type)
                .orElse("");
        // A Date that is made of a wider type may have wrapped around, and then its id says nothing of the year.
        int sourceDigits = from.filter(key -> key.calls().matches(NUMBERED) || !type.matches("Date32|DateTime64.*"))
                .map(key -> key.digits(type))
                .orElse(0);
        int targetDigits = to.filter(key -> from.map(Path::column).equals(Optional.of(key.column())))
                .map(key -> key.digits(type))
                .orElse(0);
        int shared = Math.min(sourceDigits, targetDigits);

        Map<String, String> fed = new TreeMap<>();
        for (String id : sourceIds) {
            boolean dated = shared > 0 && PERIOD.matcher(id).matches();
            List<String> reached = targetIds.stream()
                    .filter(other -> same ? other.equals(id) : dated && other.regionMatches(0, id, 0, shared))
                    .toList();
            if (reached.isEmpty()) {
                return Map.of();
            }
            reached.forEach(other -> fed.put(other, same || sourceDigits <= targetDigits ? id : ""));
        }
        return fed;
    }

    private boolean hasSameKey() {
        List<Column> columns =
                target.columns().stream().filter(Column::inPartitionKey).toList();
        return !columns.isEmpty()
                && target.partitionKey().equals(source.partitionKey())
                && columns.stream()
                        .allMatch(column -> origin(column.name()).equals(Optional.of(new Path("", column.name()))));
    }

    /** What a column of the target is made of. A cast on the way in could change its value or its time zone. */
    private Optional<Path> origin(String name) {
        return target.column(name)
                .filter(column -> column.insertable() && column.type().equals(outputTypes.get(name)))
                .flatMap(_ -> query.expressionOf(name))
                .flatMap(Path::of);
    }
}

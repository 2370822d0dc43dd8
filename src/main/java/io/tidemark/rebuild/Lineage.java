package io.tidemark.rebuild;

import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ChTable.Column;
import java.time.LocalDate;
import java.time.format.DateTimeFormatter;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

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
    private final Optional<Path> to;
    private final boolean same;
    private final int sourceDigits;
    private final int targetDigits;

    /** For the view as it stands. */
    Lineage(Site site) {
        Blueprint blueprint = site.blueprint();
        this.source = blueprint.source();
        this.target = blueprint.old();
        this.query = blueprint.standing();
        this.outputTypes = Survey.describe(site.clickHouse(), query.sql());
        Optional<Path> from = Path.of(Token.parse(source.partitionKey()));
        this.to = Path.of(Token.parse(target.partitionKey()))
                .flatMap(key -> origin(key.column()).map(output -> output.under(key.calls())));
        this.same = hasSameKey() || (from.isPresent() && from.equals(to));
        this.targetDigits = to.map(key -> key.digits(typeOf(key))).orElse(0);
        // A Date that is made of a wider type may have wrapped around, and then its id says nothing of the year.
        this.sourceDigits = from.filter(key -> to.map(Path::column).equals(Optional.of(key.column())))
                .filter(key -> key.calls().matches(NUMBERED) || !typeOf(key).matches("Date32|DateTime64.*"))
                .map(key -> key.digits(typeOf(key)))
                .orElse(0);
    }

    boolean isTraced() {
        return same || Math.min(sourceDigits, targetDigits) > 0;
    }

    /** Whether several of the source's partitions make one of the target's. */
    boolean gathers() {
        return !same && sourceDigits > targetDigits;
    }

    boolean feeds(String sourceId, String targetId) {
        return same
                ? sourceId.equals(targetId)
                : isTraced(sourceId) && targetId.regionMatches(0, sourceId, 0, Math.min(sourceDigits, targetDigits));
    }

    boolean mayFeed(String sourceId, String targetId) {
        return !isTraced(sourceId) || feeds(sourceId, targetId);
    }

    /** Those of the target's partitions that these of the source feed. Empty unless each is accounted for. */
    Set<String> fedBy(Collection<String> sourceIds, Collection<String> targetIds) {
        return sourceIds.stream().allMatch(id -> targetIds.stream().anyMatch(other -> feeds(id, other)))
                ? targetIds.stream()
                        .filter(other -> sourceIds.stream().anyMatch(id -> feeds(id, other)))
                        .collect(Collectors.toSet())
                : Set.of();
    }

    /** Whether a partition of the target is a span of time, so that its id sorts as the times do. */
    boolean isPeriod(String targetId) {
        return PERIOD.matcher(targetId).matches()
                && (targetDigits > 0
                        || target.columns().stream()
                                .anyMatch(column ->
                                        column.inPartitionKey() && column.type().startsWith("Date")));
    }

    /** The source's column whose year, month or day is the target's partition. */
    Optional<String> timeColumn() {
        return to.filter(_ -> targetDigits > 0).map(Path::column);
    }

    /** Compares a period of {@link #timeColumn} with that of a day, such as 20260131. */
    int compare(String targetId, String day) {
        return isPeriod(targetId) ? targetId.substring(0, targetDigits).compareTo(day.substring(0, targetDigits)) : -1;
    }

    /** Whether a partition is only a part of its feeder, and over before a time in seconds. */
    boolean precedesWithinFeeder(String targetId, long time) {
        return !same
                && sourceDigits < targetDigits
                && compare(targetId, LocalDate.ofEpochDay(time / 86_400).format(DateTimeFormatter.BASIC_ISO_DATE)) < 0;
    }

    /** A filter on the query's output that keeps these partitions, if that lets ClickHouse skip the rest of the source. */
    String filterFor(Collection<String> targetIds, Parts targetParts) {
        Map<String, String> values = new TreeMap<>();
        targetParts.all().stream()
                .filter(part -> targetIds.contains(part.partitionId())
                        && part.partitionId().matches("\\d+"))
                .forEach(part -> values.put(part.partitionId(), part.partition()));
        return isTraced() && !values.isEmpty() && values.keySet().containsAll(targetIds)
                ? "(%s) IN (%s)".formatted(target.partitionKey(), WriteLog.literals(values.values()))
                : "1";
    }

    private boolean isTraced(String sourceId) {
        return same || (isTraced() && PERIOD.matcher(sourceId).matches());
    }

    private String typeOf(Path path) {
        return source.column(path.column()).map(Column::type).orElse("");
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

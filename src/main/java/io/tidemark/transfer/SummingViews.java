package io.tidemark.transfer;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.run.FollowUp;
import io.tidemark.run.Options;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The views on a table that count a row again when it is sent again, themselves or further downstream. */
public record SummingViews(TableName table, List<TableName> views) {
    private static final String NAME = "(?:`[^`]+`|[^\\s`])+";
    private static final Pattern TO = Pattern.compile("CREATE MATERIALIZED VIEW " + NAME + " TO (" + NAME + ")");
    private static final Pattern OF_A_REBUILD = Pattern.compile("rebuild_.*_[0-9a-f]{8}_\\d+_");
    private static final Pattern INNER_ENGINE = Pattern.compile("\\) ENGINE = (\\w+)");

    public static SummingViews on(ClickHouse clickHouse, ChTable table) {
        return new SummingViews(
                table.name(),
                table.dependents().stream()
                        .filter(view -> !OF_A_REBUILD.matcher(view.table()).lookingAt())
                        .filter(view -> countsAgain(clickHouse, view, new HashSet<>()))
                        .toList());
    }

    private static boolean countsAgain(ClickHouse clickHouse, TableName name, Set<TableName> seen) {
        Optional<ChTable> found = seen.add(name) ? ChTable.find(clickHouse, name) : Optional.empty();
        if (found.isEmpty()) {
            return false;
        }
        ChTable table = found.get();
        Matcher to = TO.matcher(table.createQuery());
        Matcher inner = INNER_ENGINE.matcher(table.createQuery());
        boolean sums = to.lookingAt()
                ? countsAgain(clickHouse, TableName.parse(to.group(1), name.database()), seen)
                : !(inner.find() ? inner.group(1) : table.engine()).matches("\\w*ReplacingMergeTree|Null");
        return sums || table.dependents().stream().anyMatch(view -> countsAgain(clickHouse, view, seen));
    }

    /** Refuses to send rows to a table that has some already, unless the key {@code rebuild_views} says what to do. */
    public void guard(Optional<Boolean> rebuildViews) {
        if (!views.isEmpty() && rebuildViews.isEmpty()) {
            throw new Refusal(table + " already has rows, and a row that is sent again would count twice in " + this
                    + "; set rebuild_views to true to rebuild them afterwards, or to false to leave them as they fall");
        }
    }

    /** For a plan that sends rows again. */
    public String risk(Optional<Boolean> rebuildViews) {
        return "Rows that are sent again count twice in " + this
                + (rebuildViews.orElse(false) ? ", until they are rebuilt at the end." : ".");
    }

    /** The jobs that rebuild the views. */
    public List<FollowUp> rebuilds(Options options) {
        return views.stream()
                .map(view -> new FollowUp("rebuild:" + view, Map.of("kind", "rebuild", "view", view.sql()), options))
                .toList();
    }

    @Override
    public String toString() {
        return views.stream().map(TableName::toString).collect(Collectors.joining(", "));
    }
}

package io.tidemark.totals;

import io.tidemark.run.Report;
import io.tidemark.run.Step;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A dry run: the old and new value of each total that differs, in the window or else on any day. */
final class Preview {
    private static final int LISTED = 10_000;
    private static final int LONGEST_TEXT = 200;
    private static final List<String> COLUMNS = List.of("day", "group", "column", "old", "new", "note");

    private final Rollup rollup;
    private final Step step;
    private final Optional<Span> window;
    private final Rules rules;
    private final Collection<List<String>> rows = new ConcurrentLinkedQueue<>();

    Preview(Rollup rollup, Step step) {
        this.rollup = rollup;
        this.step = step;
        this.window = rollup.days().window(step.options());
        Backlog backlog = Backlog.of(step.notes(), rollup.definition().name());
        this.rules = new Rules(
                Verification.isFilling(rollup, backlog), window.stream().toList(), true);
    }

    Report report() {
        List<Day> days = new Sweep(rollup, Slicer.of(rollup), this::look)
                .complete(List.of(window.orElse(rollup.days().all())), step);
        for (Day day : days) {
            if (day.fate() == Day.Fate.FAILED) {
                rows.add(List.of(
                        rollup.days().label(day.key()), "", String.join(", ", day.columns()), "", "", day.cause()));
            }
        }
        return new Report(
                "dry run, nothing written: "
                        + Tally.NONE.plus(days).summary(rollup.spec().unit())
                        + (rows.size() >= LISTED ? "; only " + LISTED + " values are listed" : ""),
                COLUMNS,
                rows.stream()
                        .sorted(Comparator.comparing(row -> Days.parse(row.getFirst())))
                        .limit(LISTED)
                        .toList());
    }

    private List<Day> look(Span slice, Duration timeout) {
        List<Day> days = rollup.compare(slice, rules, timeout);
        int room = LISTED - rows.size();
        if (room > 0 && days.stream().anyMatch(day -> day.fate() != Day.Fate.SAME)) {
            String changes = rollup.comparison(slice, rules).changes(room, LONGEST_TEXT);
            rows.addAll(rollup.database().transaction(timeout, session -> session.list(changes, this::row)));
        }
        return days;
    }

    private List<String> row(ResultSet row) throws SQLException {
        return List.of(
                rollup.days().label(Instant.ofEpochSecond(row.getLong(1))),
                row.getString(3),
                row.getString(4),
                Objects.requireNonNullElse(row.getString(5), ""),
                Objects.requireNonNullElse(row.getString(6), ""),
                note(Day.Fate.valueOf(row.getString(2))));
    }

    private static String note(Day.Fate fate) {
        return switch (fate) {
            case SAME, RESTAMPED, REPLACED, WITHHELD -> "";
            case KEPT -> "not applied: older than source_keeps";
            case CLOSED -> "not applied: closed";
            case FAILED -> "not applied: the day fails";
        };
    }
}

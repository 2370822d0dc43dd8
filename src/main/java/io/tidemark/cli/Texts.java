package io.tidemark.cli;

import com.google.common.base.CharMatcher;
import com.google.common.base.Strings;
import io.tidemark.base.Durations;
import io.tidemark.run.Report;
import io.tidemark.run.Verdict;
import io.tidemark.run.engine.Status;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Results as a person reads them in a terminal. */
final class Texts {
    private Texts() {}

    static String summary(Status status) {
        String took = status.started() == null || status.finished() == null
                ? ""
                : " in " + Durations.format(Duration.between(status.started(), status.finished()));
        return plain("%s: %s, %s%s%s"
                .formatted(
                        status.job(),
                        status.state(),
                        rows(status.rows()),
                        took,
                        status.message().isEmpty() ? "" : " (" + status.message() + ")"));
    }

    /** Rows, rate and time left, as far as they are known. */
    static String progress(Status status) {
        StringJoiner text = new StringJoiner(", ");
        if (status.rows() > 0) {
            text.add(rows(status.rows()));
        }
        if (status.rate() > 0) {
            text.add("%,.0f/s".formatted(status.rate()));
        }
        if (status.secondsLeft() != null) {
            text.add(Durations.format(Duration.ofSeconds(Math.max(1, status.secondsLeft()))) + " left");
        }
        return text.toString();
    }

    static String overview(List<Status> all) {
        return all.isEmpty()
                ? "no jobs"
                : table(
                        List.of("job", "kind", "state", "progress", "rejects", "message"),
                        all.stream()
                                .map(it -> List.of(
                                        it.job(),
                                        it.kind(),
                                        it.state().toString(),
                                        progress(it),
                                        "%,d".formatted(it.rejects()),
                                        it.message()))
                                .toList());
    }

    static String details(Status status) {
        List<List<String>> lines = new ArrayList<>(List.of(
                List.of("job", status.job()),
                List.of("kind", status.kind()),
                List.of("state", status.state().toString()),
                List.of("phase", status.phase()),
                List.of("progress", progress(status)),
                List.of("rejects", "%,d".formatted(status.rejects())),
                List.of("message", status.message()),
                List.of("started", time(status.started())),
                List.of("last success", time(status.lastSuccess())),
                List.of("next run", time(status.nextRun())),
                List.of(
                        "verified",
                        status.verdict() == null ? "" : time(status.verified()) + ": " + of(status.verdict()))));
        status.gauges().forEach((name, value) -> lines.add(List.of(name.replace('_', ' '), value.toString())));
        lines.removeIf(line -> line.getLast().isEmpty());
        return table(lines);
    }

    static String of(Verdict verdict) {
        return rows(verdict.compared()) + " compared, "
                + (verdict.differing() == 0
                        ? "no difference"
                        : "%,d differing, %,d repaired".formatted(verdict.differing(), verdict.repaired()));
    }

    static String of(Report report) {
        return (report.rows().isEmpty() ? "" : table(report.columns(), report.rows()) + "\n") + plain(report.summary());
    }

    static String table(List<String> columns, List<List<String>> rows) {
        List<List<String>> all = new ArrayList<>(rows);
        all.addFirst(columns.stream().map(name -> name.toUpperCase(Locale.ROOT)).toList());
        return table(all);
    }

    static String table(List<List<String>> rows) {
        int[] widths = new int[rows.stream().mapToInt(List::size).max().orElse(0)];
        for (List<String> row : rows) {
            for (int i = 0; i < row.size(); i++) {
                widths[i] = Math.clamp(row.get(i).length(), widths[i], 60);
            }
        }
        return rows.stream()
                .map(row -> {
                    StringJoiner line = new StringJoiner("  ");
                    for (int i = 0; i < row.size(); i++) {
                        line.add(Strings.padEnd(plain(row.get(i)), widths[i], ' '));
                    }
                    return line.toString().stripTrailing();
                })
                .collect(Collectors.joining("\n"));
    }

    /** A value from a user's row must not steer the terminal. */
    static String plain(String text) {
        return CharMatcher.javaIsoControl().replaceFrom(text, ' ');
    }

    private static String rows(long count) {
        return count == 1 ? "1 row" : "%,d rows".formatted(count);
    }

    private static String time(@Nullable Instant time) {
        return time == null ? "" : time.truncatedTo(ChronoUnit.SECONDS).toString();
    }
}

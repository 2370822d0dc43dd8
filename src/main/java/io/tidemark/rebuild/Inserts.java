package io.tidemark.rebuild;

import com.google.common.base.Splitter;
import com.google.common.collect.Comparators;
import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/** The running inserts that may reach a view. An insert feeds the views that it found when it began. */
final class Inserts {
    private static final String BEGUN_BEFORE = """
            SELECT query_id FROM system.processes
            WHERE toString(query_kind) IN ('Insert', 'AsyncInsertFlush')
              AND toUnixTimestamp64Micro(now64(6)) - elapsed * 1e6 <= %d AND (%s)
              AND NOT startsWith(query_id, 'tidemark-rebuild_')
            ORDER BY elapsed DESC LIMIT 1
            """;
    private static final Duration LONGEST_POLL = Duration.ofMillis(250);

    private final ClickHouse clickHouse;
    private final String concerned;
    private final BiConsumer<String, Duration> whileWaiting;

    /** @param whileWaiting is told the oldest insert's id and the wait so far, and may throw to end the wait */
    Inserts(ClickHouse clickHouse, List<TableName> entrances, BiConsumer<String, Duration> whileWaiting) {
        this.clickHouse = clickHouse;
        this.whileWaiting = whileWaiting;
        // The process list does not say which table a statement writes, so any mention counts.
        this.concerned = entrances.stream()
                .map(table -> "(%s AND (current_database = %s OR %s))"
                        .formatted(
                                mentions(table.table()), ChSql.literal(table.database()), mentions(table.database())))
                .collect(Collectors.joining(" OR "));
    }

    /** The server's clock, in microseconds. */
    static long now(ClickHouse clickHouse) {
        return clickHouse.number("SELECT toUnixTimestamp64Micro(now64(6))");
    }

    static boolean serverRestartedSince(ClickHouse clickHouse, long time) {
        return clickHouse.number("SELECT toUnixTimestamp64Micro(now64(6)) - (uptime() + 1) * 1000000") > time;
    }

    /** Returns once the inserts that are starting now, into any table, have looked up their views. */
    static void awaitStarting(ClickHouse clickHouse) {
        await(clickHouse, "elapsed < 5 AND read_rows = 0 AND written_rows = 0", (_, _) -> {});
    }

    /** Returns once all that are running now have ended, with the time at which it was called. */
    long await() {
        return await(clickHouse, concerned, whileWaiting);
    }

    /** As {@link #await()}, with a further check that may throw. */
    void await(BiConsumer<String, Duration> check) {
        await(clickHouse, concerned, whileWaiting.andThen(check));
    }

    private static long await(ClickHouse clickHouse, String condition, BiConsumer<String, Duration> whileWaiting) {
        long mark = now(clickHouse);
        long started = System.nanoTime();
        while (true) {
            List<String> oldest = clickHouse.texts(BEGUN_BEFORE.formatted(mark, condition));
            if (oldest.isEmpty()) {
                return mark;
            }
            Duration waited = Duration.ofNanos(System.nanoTime() - started);
            whileWaiting.accept(oldest.getFirst(), waited);
            Uninterruptibles.sleepUninterruptibly(Comparators.min(waited, LONGEST_POLL));
        }
    }

    /** Looks for the name's longest word, which reads the same however the name is quoted. */
    private static String mentions(String name) {
        String word = Splitter.onPattern("\\W")
                .splitToStream(name)
                .max(Comparator.comparingInt(String::length))
                .orElse("");
        return "position(query, '" + word + "') > 0";
    }
}

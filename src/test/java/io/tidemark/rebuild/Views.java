package io.tidemark.rebuild;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.LongFunction;

/** What the rebuild tests share: a source, writers, and checks that use nothing of the product. */
public final class Views {
    /** 60,000 rows in January to March, with ids from 0. */
    static final String HITS = """
            CREATE TABLE hits (id UInt64, at DateTime('UTC'), site UInt16, amount Int64)
            ENGINE = MergeTree PARTITION BY toYYYYMM(at) ORDER BY id;
            INSERT INTO hits SELECT number, toDateTime('2026-01-01', 'UTC') + number * 120, number % 7, number % 100 FROM numbers(60000);
            """;

    static final String DAILY =
            "SELECT toDate(at) AS day, site, sum(amount) AS total, count() AS n FROM hits GROUP BY day, site";
    static final String DAILY_TABLE = """
            (day Date, site UInt16, total Int64, n UInt64) ENGINE = SummingMergeTree PARTITION BY toYYYYMM(day) ORDER BY (day, site)
            """.strip();

    private final Sandbox box;

    /** Drops what the sandbox's rebuilds keep in Tidemark's own database when the test ends. */
    public Views(Sandbox box) {
        this.box = box;
        box.closing(this::dropOurs);
    }

    public void dropOurs() {
        ours("%").lines().forEach(table -> box.ch("DROP TABLE IF EXISTS tidemark." + table + " SYNC"));
    }

    /** The sandbox's tables in Tidemark's database whose names start so, views first. */
    String ours(String start) {
        return box.ch(
                "SELECT name FROM system.tables WHERE database = 'tidemark' AND name LIKE '%s_%s%%' ORDER BY engine"
                        .formatted(start, box.name));
    }

    String tables() {
        return box.ch(
                "SELECT replaceRegexpOne(name, '^.inner_id.*', 'inner') AS n FROM system.tables WHERE database = currentDatabase() ORDER BY n");
    }

    /** A summing view that has missed all rows so far. */
    void createDaily(String name) {
        box.ch("CREATE TABLE %s %s;\nCREATE MATERIALIZED VIEW %1$s_mv TO %1$s AS %s"
                .formatted(name, DAILY_TABLE, DAILY));
    }

    /** Both queries return the same rows, equally often, and some. */
    void assertSame(String actual, String expected) {
        assertThat(box.ch("""
                        SELECT row, countIf(side = 0) AS found, countIf(side = 1) AS expected
                        FROM (SELECT toString(tuple(*)) AS row, 0 AS side FROM (%s) UNION ALL SELECT toString(tuple(*)), 1 FROM (%s))
                        GROUP BY row HAVING found != expected ORDER BY row LIMIT 10
                        """.formatted(actual, expected))).as(actual).isEmpty();
        assertThat(box.ch("SELECT count() > 0 FROM (" + expected + ")")).isEqualTo("1");
    }

    void assertDaily(String table) {
        assertSame("SELECT day, site, sum(total), sum(n) FROM " + table + " GROUP BY day, site", DAILY);
    }

    void assertNothingTemporary() {
        assertThat(ours("rebuild")).isEmpty();
        assertThat(tables()).doesNotContain("rebuild_");
    }

    /** A merge on request fails while merges are stopped. */
    boolean merges(String table) {
        try {
            box.ch("OPTIMIZE TABLE " + table + " FINAL");
            return true;
        } catch (IllegalStateException e) {
            assertThat(e).hasMessageContaining("ABORTED");
            return false;
        }
    }

    /** Inserts new and old ids into {@code hits}. */
    static String hit(long turn) {
        return "INSERT INTO hits VALUES (%d, '2026-0%d-0%d 10:00:00', %d, %d), (%d, '2026-03-20 10:00:00', 1, 1)"
                .formatted(turn % 60_000, 1 + turn % 3, 1 + turn % 9, turn % 7, 1 + turn % 50, 100_000 + turn);
    }

    /** Each writer sends one statement after another; writer {@code i} of {@code n} takes the turns i, i + n, and so on. */
    Writers write(int count, long pauseMillis, LongFunction<String> statement) {
        return box.closing(new Writers(count, pauseMillis, statement));
    }

    /** An insert into {@code hits} that has begun, and ends when it is closed. */
    SlowInsert beginInsert() throws IOException {
        return box.closing(new SlowInsert());
    }

    final class Writers implements AutoCloseable {
        private final List<Thread> threads = new ArrayList<>();
        private final List<String> errors = new CopyOnWriteArrayList<>();
        private final AtomicLong sent = new AtomicLong();
        private final ReadWriteLock writing = new ReentrantReadWriteLock(true);
        private volatile boolean stopped;

        private Writers(int count, long pauseMillis, LongFunction<String> statement) {
            for (int i = 0; i < count; i++) {
                long first = i;
                threads.add(Thread.ofPlatform().start(() -> {
                    for (long turn = first; !stopped; turn += count) {
                        writing.readLock().lock();
                        try {
                            box.ch(statement.apply(turn));
                            sent.incrementAndGet();
                        } catch (IllegalStateException e) {
                            errors.add(String.valueOf(e.getMessage()));
                        } finally {
                            writing.readLock().unlock();
                        }
                        LockSupport.parkNanos(pauseMillis * 1_000_000);
                    }
                }));
            }
        }

        void whileIdle(Runnable check) {
            writing.writeLock().lock();
            try {
                check.run();
            } finally {
                writing.writeLock().unlock();
            }
        }

        /** Stops once they have written some more, and asserts that none saw an error. Returns their statements' number. */
        long finish() throws InterruptedException {
            long before = sent.get();
            eventually("the writers go on", () -> sent.get() > before + threads.size() || !errors.isEmpty());
            close();
            assertThat(errors).isEmpty();
            return sent.get();
        }

        @Override
        public void close() throws InterruptedException {
            stopped = true;
            for (Thread thread : threads) {
                thread.join();
            }
        }
    }

    /** Stays open as long as its request's body does. */
    final class SlowInsert implements AutoCloseable {
        private final HttpURLConnection request;
        private final OutputStream body;
        private boolean closed;

        private SlowInsert() throws IOException {
            String id = box.name + "-slow-" + System.nanoTime();
            request = (HttpURLConnection)
                    URI.create(("http://127.0.0.1:%d/?user=test&password=test&async_insert=0&max_query_size=1000"
                                            + "&http_receive_timeout=180&database=%s&query_id=%s&query=INSERT+INTO+hits+FORMAT+CSV")
                                    .formatted(Servers.CLICKHOUSE_PORT, box.name, id))
                            .toURL()
                            .openConnection();
            request.setDoOutput(true);
            request.setChunkedStreamingMode(0);
            body = request.getOutputStream();
            body.write("5,2026-02-02 10:00:00,3,1000\n".repeat(80_000).getBytes(StandardCharsets.UTF_8));
            body.flush();
            eventually(
                    "the insert has begun",
                    () -> box.ch("SELECT count() FROM system.processes WHERE query_id = '" + id + "'")
                            .equals("1"));
        }

        @Override
        public void close() throws IOException {
            if (!closed) {
                closed = true;
                body.close();
                assertThat(request.getResponseCode()).isEqualTo(200);
            }
        }
    }
}

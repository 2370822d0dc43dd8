package io.tidemark.testing;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Makes the JVM's ahead-of-time cache for this build, with which the program starts in a third of the time. That costs
 * as much as five starts, so a run of one or two tests goes without. The next build deletes it.
 */
final class WarmUp {
    private static final Path CACHE = Path.of("target/quarkus-app/tidemark.aot").toAbsolutePath();
    private static final String JOBS = """
            jobs:
              copied: {kind: backfill, schedule: every 1s, from: sample}
              counted: {kind: totals, schedule: every 1s, from: sample, to: daily, day: at, changed_at: at,
                        source_keeps: forever, columns: {samples: count(*)}}
            """;
    private static final int TESTS_WITHOUT = 2;
    private static final AtomicInteger TESTS = new AtomicInteger();

    private static volatile boolean ready = Files.exists(CACHE);

    private WarmUp() {}

    static List<String> javaOptions() {
        // The JVM may warn about a cache, and does so on standard output. A short run does not repay compiling ahead.
        return ready
                ? List.of(
                        "-XX:AOTCache=" + CACHE,
                        "-Xlog:disable",
                        "-XX:+UnlockDiagnosticVMOptions",
                        "-XX:-AOTReplayTraining")
                : List.of();
    }

    /** Called between tests, so that none is held up midway. */
    static synchronized void beforeTest() {
        boolean wanted = !ready && !Program.isNative() && !Boolean.getBoolean("tidemark.bench");
        if (wanted && TESTS.getAndIncrement() == TESTS_WITHOUT) {
            try (Sandbox box = new Sandbox()) {
                train(box);
            } catch (Exception | AssertionError e) {
                // A program that cannot run is for the tests to report.
                System.err.println("no warm-up: " + e);
            }
            ready = Files.exists(CACHE);
        }
    }

    private static void train(Sandbox box) {
        box.pg("CREATE TABLE sample (id int PRIMARY KEY, at timestamptz); INSERT INTO sample VALUES (1, now())");
        box.set("JDK_JAVA_OPTIONS", "-XX:AOTCacheOutput='" + CACHE + "'").jobs(JOBS);
        Program service = box.serve();
        for (String job : List.of("copied", "counted")) {
            Program.eventually(
                    job + " ends", () -> box.rows(job) > 0 || box.state(job).matches("done|failed"));
        }
        service.signal("TERM").await();
    }
}

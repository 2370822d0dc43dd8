package io.tidemark.bench;

import static io.tidemark.testing.Builds.COPIED;
import static io.tidemark.testing.Builds.FINISHED;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Builds;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The finished builds of workloads/builds, into ClickHouse. */
class BackfillBench {
    private static final String TOKEN = "the-token-of-a-benchmark";
    private static final String JOB = """
            jobs:
              %s:
                kind: backfill
                from: p_ci_builds
                where: %s
                to: ci_finished_builds
                columns: {pipeline_id: commit_id}
            """;

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private Distance distance;

    @Test
    void backfill() throws Exception {
        long rows = Race.size("rows", 5_000_000);
        Builds.load(box, rows);
        distance = Distance.setUp(box);
        // One fixed time rather than since, so that every lap copies the same rows.
        String wanted =
                FINISHED + " AND created_at >= '" + box.pg("SELECT (now() - interval '180 days')::timestamp(0)") + "'";
        String middle = box.pg("SELECT (min(id) + max(id)) / 2 FROM p_ci_builds WHERE " + wanted);
        String expected = Builds.inSource(box, wanted);
        box.jobs(JOB.formatted("builds", wanted));
        box.succeed("status");

        new Race(
                        "Backfill of %,d builds".formatted(rows),
                        () -> Builds.emptyTarget(box),
                        () -> assertThat(Builds.inTarget(box)).isEqualTo(expected))
                .add("tidemark run", () -> box.succeed("run", "builds", "--again"))
                .add("postgresql()", () -> insertSelect(wanted))
                .add(
                        "two postgresql() at once",
                        () -> List.of(" AND id < ", " AND id >= ").stream()
                                .map(half -> CompletableFuture.runAsync(
                                        () -> insertSelect(wanted + half + middle), Thread.ofPlatform()::start))
                                .toList()
                                .forEach(CompletableFuture::join))
                .run();
        new Race("Verification of the same", () -> {}, () -> {})
                .add("tidemark verify", () -> box.succeed("verify", "builds"))
                .run();
        if (Boolean.getBoolean("interfaces")) {
            raceInterfaces(wanted, expected);
        }
    }

    /** The same backfill on the JVM, through the API, and by a schedule, which adds the wait for its slot. */
    private void raceInterfaces(String wanted, String expected) throws Exception {
        Program api = box.set("TIDEMARK_TOKEN", TOKEN).serve();
        AtomicInteger laps = new AtomicInteger();
        new Race(
                        "By each interface",
                        () -> Builds.emptyTarget(box),
                        () -> assertThat(Builds.inTarget(box)).isEqualTo(expected))
                .add("tidemark run", () -> box.succeed("run", "builds", "--again"))
                .add(
                        "the JVM build",
                        () -> box.start(Program.jvmLauncher(), "run", "builds", "--again")
                                .exited(0))
                .add("POST /api/jobs/builds/run", () -> {
                    api.http()
                            .auth()
                            .oauth2(TOKEN)
                            .contentType("application/json")
                            .body("{\"again\": true}")
                            .post("/api/jobs/builds/run")
                            .then()
                            .statusCode(202);
                    awaitDone("builds");
                })
                .add("serve, with every 1s", () -> {
                    String job = "scheduled-" + laps.incrementAndGet();
                    box.jobs(JOB.formatted(job, wanted) + "    schedule: every 1s");
                    try (Program _ = box.serve()) {
                        box.jobs(JOB.formatted("builds", wanted));
                        awaitDone(job);
                    }
                })
                .run();
    }

    private void awaitDone(String job) {
        Program.eventually(job + " is done", () -> box.state(job).equals("done"));
    }

    private void insertSelect(String condition) {
        box.ch("""
                INSERT INTO ci_finished_builds (id, pipeline_id, runner_id, %1$s)
                SELECT id, commit_id, runner_id, %1$s
                FROM postgresql('127.0.0.1:%2$d', '%3$s', 'p_ci_builds', 'test', 'test') WHERE %4$s
                """.formatted(COPIED, distance.postgresPort(), box.name, condition));
    }
}

package io.tidemark.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** workloads/builds: p_ci_builds and its outbox in PostgreSQL, and ci_finished_builds in ClickHouse. */
public final class Builds {
    public static final String FINISHED =
            "type = 'Ci::Build' AND status IN ('success', 'failed', 'canceled') AND finished_at IS NOT NULL";
    /** The columns that go over as they are, besides id and runner_id. */
    public static final String COPIED =
            "project_id, status, name, stage, ref, allow_failure, created_at, queued_at, started_at, finished_at";

    private static final String DIGEST =
            "SELECT count(*), sum(id), sum(%s), sum(runner_id), sum(length(name || ref || stage)) FROM %s";

    private Builds() {}

    public static void load(Sandbox box, long rows) throws IOException {
        for (String statement :
                Files.readString(Path.of("workloads/builds.postgres.sql")).split(";\n", 0)) {
            box.pg(statement.replace(":rows", String.valueOf(rows)));
        }
        emptyTarget(box);
    }

    /** Only 1, 2 and 4 are finished builds of the last 180 days. The old one has an id among theirs. */
    public static void loadSix(Sandbox box) throws IOException {
        load(box, 0);
        box.pg("""
                INSERT INTO p_ci_builds
                SELECT id, 100 + id % 2, 7, 70 + id, nullif(id, 1), type, status, 'rspec', 'test', 'main', false, at, at, at,
                       CASE WHEN status <> 'running' THEN at + interval '2 s' END
                FROM (VALUES (3, 'Ci::Build', 'success', 200), (1, 'Ci::Build', 'success', 100), (2, 'Ci::Build', 'failed', 90),
                             (4, 'Ci::Build', 'canceled', 80), (5, 'Ci::Build', 'running', 10), (6, 'Ci::Bridge', 'success', 50))
                     b (id, type, status, age), LATERAL (SELECT now() - age * interval '1 day') t (at)
                """);
    }

    public static void emptyTarget(Sandbox box) throws IOException {
        box.ch("DROP TABLE IF EXISTS ci_finished_builds SYNC;\n"
                + Files.readString(Path.of("workloads/builds.clickhouse.sql")));
    }

    /** The count and some sums of the builds that meet a condition. */
    public static String inSource(Sandbox box, String condition) {
        return box.pg(DIGEST.formatted("commit_id", "p_ci_builds WHERE " + condition));
    }

    public static String inTarget(Sandbox box) {
        return box.ch(DIGEST.formatted("pipeline_id", "ci_finished_builds"));
    }
}

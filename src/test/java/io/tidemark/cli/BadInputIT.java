package io.tidemark.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Bad input gets a line or two that name the cause, with no stack trace and no secret, and nothing changes. */
@Tag("many-starts")
class BadInputIT {
    private static final String PASSWORD = "wrong-hunter2";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @BeforeEach
    void createTable() {
        box.pg("CREATE TABLE orders (id bigint PRIMARY KEY); INSERT INTO orders VALUES (1)");
    }

    @AfterEach
    void nothingChanged() {
        assertThat(box.pg("SELECT to_regnamespace('tidemark')")).isEqualTo("\\N");
        assertThat(box.ch("SHOW TABLES")).isEmpty();
    }

    private static void assertNames(Program program, int exitCode, String... causes) {
        program.exited(exitCode);
        assertThat(program.out()).isEmpty();
        assertThat(program.err()).contains(causes).doesNotContain(PASSWORD, "\tat ", "Exception");
        assertThat(program.err().lines()).hasSizeLessThanOrEqualTo(Math.max(2, causes.length));
    }

    @Test
    void helpAndVersionNeedNoSetting() {
        box.set("TIDEMARK_POSTGRES_URL", "").set("TIDEMARK_REDIS_URL", "nonsense");

        assertThat(box.succeed("run", "--help").out()).contains("--max-time");
        assertThat(box.succeed("--version").out()).startsWith("tidemark ");
        assertNames(box.run("stauts"), 2, "status");
        assertNames(box.run("status"), 2, "TIDEMARK_REDIS_URL");
    }

    @Test
    void mistakesInTheJobFile() {
        box.jobs("jobs:\n  a:\n    kind: backfill\n    form: orders\n");
        assertNames(box.run("run", "a"), 2, "line 4", "did you mean from?");

        box.jobs("""
                jobs:
                  table: {kind: backfill, from: odrers}
                  column: {kind: backfill, from: orders, where: statsu = 1}
                """);
        assertNames(box.run("run", "table", "column"), 2, "odrers", "statsu");
        assertNames(box.run("run", "tabel"), 2, "did you mean table?");
    }

    @Test
    void wrongPasswords() {
        String postgres = box.postgresUrl(Servers.POSTGRES_PORT);
        String clickHouse = box.clickHouseUrl(Servers.CLICKHOUSE_PORT);

        box.set("TIDEMARK_POSTGRES_URL", postgres.replace(":test@", ":" + PASSWORD + "@"));
        assertNames(box.run("backfill", "orders"), 2, "PostgreSQL", "password");

        box.set("TIDEMARK_POSTGRES_URL", postgres)
                .set("TIDEMARK_CLICKHOUSE_URL", clickHouse.replace(":test@", ":" + PASSWORD + "@"));
        assertNames(box.run("backfill", "orders"), 2, "ClickHouse", "password");

        box.set("TIDEMARK_CLICKHOUSE_URL", clickHouse)
                .set("TIDEMARK_REDIS_URL", "redis://:" + PASSWORD + "@127.0.0.1:" + Servers.REDIS_PORT);
        assertNames(box.run("backfill", "orders"), 2, "Redis", "password");
    }

    @Test
    void serversThatAreAway() {
        int closed = Servers.freePort();

        box.set("TIDEMARK_REDIS_URL", "redis://:" + PASSWORD + "@127.0.0.1:" + closed);
        assertNames(box.run("backfill", "orders"), 1, "Redis at 127.0.0.1:" + closed, "refused");

        box.set("TIDEMARK_CLICKHOUSE_URL", box.clickHouseUrl(closed));
        assertNames(box.run("backfill", "orders"), 1, "ClickHouse at 127.0.0.1:" + closed, "refused");

        box.set("TIDEMARK_POSTGRES_URL", box.postgresUrl(closed));
        assertNames(box.run("backfill", "orders"), 1, "PostgreSQL at 127.0.0.1:" + closed, "refused");
    }

    @Test
    void aPasswordMayHoldAnyCharacter() {
        box.pg("CREATE ROLE " + box.name + " LOGIN PASSWORD 'p@s/s#${x}$$\\$%'");
        box.closing(() -> box.pg("DROP ROLE " + box.name));
        box.set(
                "TIDEMARK_POSTGRES_URL",
                box.postgresUrl(Servers.POSTGRES_PORT).replace("test:test", box.name + ":p@s/s#${x}$$\\$%25"));

        assertThat(box.succeed("status", "--json").out().strip()).isEqualTo("[]");
    }
}

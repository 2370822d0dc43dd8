package io.tidemark.run;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Program;
import io.tidemark.testing.Proxy;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ServeIT {
    private static final String TOTALS =
            "{kind: totals, from: usage, day: day, changed_at: changed, source_keeps: forever, columns: {n: sum(n)}, ";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @BeforeEach
    void createSource() {
        box.pg(
                "CREATE TABLE usage (day date NOT NULL DEFAULT current_date, n int NOT NULL, changed timestamptz NOT NULL DEFAULT now())");
        box.pg("INSERT INTO usage (n) VALUES (1)");
    }

    private void awaitTotal(String table, int total) {
        eventually(
                "the total is " + total,
                () -> !box.pg("SELECT to_regclass('" + table + "')").equals("\\N")
                        && box.pg("SELECT sum(n) FROM " + table).equals(String.valueOf(total)));
    }

    @Test
    void replicasMigrateOnceAndCatchUpOnMissedSlotsOnce() {
        box.jobs("jobs:\n  yearly: " + TOTALS + "to: yearly, schedule: 0 0 29 2 *}\n  off: " + TOTALS
                + "to: off, schedule: every 1s, enabled: false}");
        List<Program> first = startReplicas();
        eventually(
                "the schedule is recorded",
                () -> box.pg("SELECT count(run_slot) FROM tidemark.job").equals("1"));
        assertThat(box.pg("SELECT count(*) FROM tidemark.flyway_schema_history WHERE version = '1'"))
                .isEqualTo("1");
        first.forEach(replica -> replica.signal("TERM").exited(0));
        assertThat(first)
                .allSatisfy(replica -> assertThat(replica.err().lines()).hasSize(1));
        assertThat(box.state("yearly")).isEqualTo("new");

        box.pg("UPDATE tidemark.job SET run_slot = now() - interval '20 years'");
        List<Program> second = startReplicas();
        eventually("the missed slots are answered", () -> box.state("yearly").equals("done"));
        second.forEach(replica -> replica.signal("TERM").exited(0));

        assertThat(box.pg("SELECT id, job FROM tidemark.run")).isEqualTo("1|yearly");
        assertThat(box.pg("SELECT wanted FROM tidemark.job WHERE name = 'yearly'"))
                .isEqualTo("f");
        assertThat(box.pg("SELECT n, to_regclass('off') FROM yearly")).isEqualTo("1|\\N");
    }

    private List<Program> startReplicas() {
        List<Program> replicas = Stream.generate(() -> box.set("TIDEMARK_PORT", String.valueOf(Servers.freePort()))
                        .start("serve"))
                .limit(2)
                .toList();
        replicas.forEach(Program::ready);
        return replicas;
    }

    @Test
    void jobsRecoverByThemselvesFromStoresThatWereDown() throws IOException {
        Proxy postgres = box.closing(new Proxy(Servers.POSTGRES_PORT));
        Proxy redis = box.closing(new Proxy(Servers.REDIS_PORT));
        box.set("TIDEMARK_POSTGRES_URL", box.postgresUrl(postgres.port()))
                .set("TIDEMARK_REDIS_URL", "redis://:test@127.0.0.1:" + redis.port());
        box.jobs("jobs:\n  often: " + TOTALS + "to: often, schedule: every 1s}");

        postgres.down(true);
        Program serve = box.set("TIDEMARK_PORT", String.valueOf(Servers.freePort()))
                .start("serve")
                .answering("/q/health/live");
        eventually("it says what is wrong", () -> serve.err().contains("PostgreSQL at"));
        postgres.down(false);
        awaitTotal("often", 1);

        redis.down(true);
        eventually("it says what is wrong", () -> serve.err().contains("Redis at"));
        box.pg("INSERT INTO usage (n) VALUES (2)");
        postgres.cut();
        redis.down(false);
        awaitTotal("often", 3);
        assertThat(serve.isAlive()).isTrue();
    }
}

package io.tidemark.totals;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.sql.Connection;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class TotalsCrashIT {
    private static final String WAITING =
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Fixture jobs = new Fixture(box);

    /** The gate holds the statement that reaches the last day, so the owner is stopped with that day computed. */
    @Test
    void aFillResumesAndAnOwnerThatWakesLateChangesNothing() throws Exception {
        Sandbox ledger = box.closing(new Sandbox());
        box.set("TIDEMARK_LEDGER_URL", ledger.postgresUrl(Servers.POSTGRES_PORT));
        jobs.partitioned("big", 61).job("big", "parallelism: 1", "columns: {amount: 'gate(day, sum(amount))'}");
        box.pg("""
                INSERT INTO big (day, kind, amount, updated_at) SELECT day, kind, 1, updated_at FROM big, generate_series(1, 3000);
                ANALYZE big (day);
                CREATE FUNCTION gate(day date, total numeric) RETURNS numeric LANGUAGE plpgsql AS $$
                BEGIN
                  IF day = '2020-04-02' AND total > 5000 THEN PERFORM pg_sleep(1.1); END IF;
                  IF day = '2020-05-31' THEN PERFORM pg_advisory_xact_lock_shared(1); END IF;
                  RETURN total;
                END $$""");
        Connection gate = box.connection();
        Sandbox.query(gate, "SELECT pg_advisory_lock(1)");
        Program stale = box.start("run", "big");
        eventually("the last slice is held", () -> box.pg(WAITING).equals("1"));
        stale.signal("STOP");
        assertThat(ledger.rows("big"))
                .as("the first slice outlasted a step, and is saved")
                .isPositive();
        long saved = Long.parseLong(box.pg("SELECT count(DISTINCT day) FROM big_totals"));
        assertThat(saved).isBetween(1L, 60L);

        box.pg("INSERT INTO big (day, kind, amount) VALUES ('2020-05-31', 'a', 1000000)");
        Program successor = box.start("run", "big", "--json");
        eventually(
                "the successor waits for the stale statement",
                () -> box.pg(WAITING).equals("2"));
        Sandbox.query(gate, "SELECT pg_advisory_unlock(1)");
        stale.signal("CONT").await();

        assertThat(successor.exited(0).json().at("/detail/recomputed").asInt())
                .as("no day was totalled twice")
                .isEqualTo(61);
        assertThat(successor.json().at("/detail/changed").asInt())
                .as("the stale owner's slice was rolled back")
                .isEqualTo(61);
        jobs.assertExact("big");
        assertThat(box.pg("SELECT to_regnamespace('tidemark')")).isEqualTo("\\N");
    }

    /** One table only grows, so that its slow commits are found by the horizon and not by the counters. */
    @Test
    void randomWritesSlowCommitsAndKillsEndInAPlainGroupBy() throws Exception {
        Random random = new Random(Long.getLong("seed", 2));
        List<String> tables = List.of("churned", "appended");
        for (String table : tables) {
            jobs.partitioned(table, 40).job(table, "schedule: every 1s", "margin: 0s");
        }
        Deque<Connection> open = new ArrayDeque<>();
        for (int life = 0; life < 3; life++) {
            Program worker = box.serve();
            long runs = finishedRuns();
            for (int writes = 0; writes < 60 || finishedRuns() < runs + 4; writes++) {
                write(random, open);
            }
            if (life < 2) {
                eventually("a run is under way", () -> {
                    write(random, open);
                    return tables.stream().anyMatch(table -> box.state(table).equals("running"));
                });
                worker.kill();
            }
        }
        open.forEach(connection -> Sandbox.query(connection, "COMMIT"));
        jobs.write("SELECT 1");

        eventually(
                "the totals are a plain GROUP BY",
                () -> tables.stream().allMatch(table -> jobs.totals(table).equals(jobs.expected(table))));
    }

    private long finishedRuns() {
        return box.state("churned").equals("new")
                ? 0
                : Long.parseLong(box.pg("SELECT count(*) FROM tidemark.run WHERE state = 'done'"));
    }

    private void write(Random random, Deque<Connection> open) throws Exception {
        String day = "date '2020-06-01' - " + random.nextInt(90);
        String kind = List.of("'a'", "'b'", "NULL").get(random.nextInt(3));
        String insert =
                "INSERT INTO churned (day, kind, amount) VALUES (%1$s, %2$s, %3$d); INSERT INTO appended (day, kind, amount) VALUES (%1$s, %2$s, %3$d)"
                        .formatted(day, kind, random.nextInt(-50, 100));
        String some = " WHERE id % 50 = " + random.nextInt(50);
        switch (random.nextInt(7)) {
            case 0 -> box.pg("UPDATE churned SET amount = amount + 1, updated_at = now()" + some);
            case 1 -> box.pg("UPDATE churned SET day = " + day + ", updated_at = now()" + some);
            case 2 -> box.pg("UPDATE churned SET kind = " + kind + ", updated_at = now()" + some);
            case 3 -> box.pg("DELETE FROM churned" + some);
            case 4 -> {
                Connection slow = open.size() < 6 ? box.connection() : open.remove();
                Sandbox.query(slow, (random.nextInt(5) == 0 ? "ROLLBACK" : "COMMIT") + "; BEGIN; " + insert);
                open.add(slow);
            }
            default -> box.pg(insert);
        }
        box.pg("SELECT pg_sleep(0.03)");
    }
}

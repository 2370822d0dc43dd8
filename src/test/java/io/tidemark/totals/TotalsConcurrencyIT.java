package io.tidemark.totals;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.sql.Connection;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What happens while a statement of the job is under way. A gate in its expression holds it there. */
class TotalsConcurrencyIT {
    private static final String WAITING =
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Fixture jobs = new Fixture(box);

    @Test
    void verifyPassesOverWritesInProgressAndARunTakesUpAnotherCommandsWindow() throws Exception {
        jobs.partitioned("busy", 70).job("busy", "columns: {amount: gate(sum(amount))}");
        box.pg("""
                CREATE FUNCTION gate(total numeric) RETURNS numeric LANGUAGE plpgsql AS $$
                BEGIN
                  PERFORM pg_advisory_xact_lock_shared(1);
                  RETURN total;
                END $$""");
        jobs.all("run").exited(0);

        Connection gate = box.connection();
        Sandbox.query(gate, "SELECT pg_advisory_lock(1)");
        jobs.write("""
                DELETE FROM busy WHERE day IN ('2020-04-10', '2020-05-10') AND kind IS NULL;
                UPDATE busy SET day = '2020-05-12', updated_at = now() WHERE day = '2020-05-11';
                UPDATE busy_totals SET amount = amount + 1 WHERE day = '2020-05-20';
                DELETE FROM busy_totals WHERE day = '2020-05-21' AND kind IS NULL""");
        Program verify = box.start("verify", "busy", "--json");
        eventually("the check is under way", () -> box.pg(WAITING).equals("1"));
        jobs.write("UPDATE busy SET amount = 0, updated_at = now() WHERE day = '2020-04-20'");
        // The session has just published its counts, so it keeps those of this delete until its next statement.
        box.pg("DELETE FROM busy WHERE day = '2020-05-13'");
        Sandbox.query(gate, "SELECT pg_advisory_unlock(1)");
        Instant late = Instant.now().plusSeconds(2);
        eventually("the check ends", () -> {
            if (Instant.now().isAfter(late)) {
                box.pg("SELECT 1");
                Sandbox.query(gate, "SELECT 1");
            }
            return !verify.isAlive();
        });
        assertThat(verify.exited(3).json().findValuesAsText("key"))
                .as("the delete in a partition where deletes have ceased, and the two edits")
                .containsExactly("2020-04-10", "2020-05-20", "2020-05-21");

        box.pg("UPDATE busy_totals SET amount = 0 WHERE day = '2020-03-30'");
        Sandbox.query(gate, "SELECT pg_advisory_lock(1)");
        Program owner = box.start("run", "busy");
        eventually("the run is under way", () -> box.pg(WAITING).equals("1"));
        box.succeed("run", "busy", "--from", "2020-03-30", "--to", "2020-03-30");
        Sandbox.query(gate, "SELECT pg_advisory_unlock(1)");
        owner.exited(0);
        jobs.assertExact("busy");
    }
}

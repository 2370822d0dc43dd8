package io.tidemark.totals;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.time.LocalDate;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Totals that must not change: those past the source's retention, the closed, and many at once. */
@Tag("many-starts")
class TotalsHistoryIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Fixture jobs = new Fixture(box);

    @Test
    void aPurgeLowersNothingEvenWhenHalfDone() {
        jobs.table("purged", 10).job("purged", "source_keeps: 30d", "audit_every: 1s");
        box.pg("""
                INSERT INTO purged (day, kind, amount, updated_at)
                VALUES (current_date - 5, 'a', 1, now()), (current_date - 5, 'a', 2, now()), ('2020-05-27', 'a', -3, '2020-01-01')""");
        jobs.all("run").exited(0);
        jobs.assertExact("purged");
        box.pg("CREATE TABLE unpurged AS TABLE purged");

        jobs.write("""
                DELETE FROM purged WHERE day < '2020-05-25' OR amount < 0 OR day = '2020-05-30' AND kind IS NULL;
                DELETE FROM purged WHERE id = (SELECT min(id) FROM purged WHERE day = '2020-05-31' AND kind = 'a');
                UPDATE purged SET updated_at = now() WHERE day IN ('2020-05-31', '2020-05-30');
                DELETE FROM purged WHERE day > '2021-01-01' AND amount = 1;
                DELETE FROM unpurged WHERE day > '2021-01-01' AND amount = 1;
                INSERT INTO purged (day, kind, amount) VALUES ('2020-05-28', 'a', 50);
                INSERT INTO unpurged (day, kind, amount) VALUES ('2020-05-28', 'a', 50)""");
        assertThat(jobs.all("run").exited(0).out()).contains("2 older than source_keeps");
        jobs.all("run", "--from", "2020-01-01", "--force").exited(0);
        jobs.all("verify", "--repair").exited(0);

        assertThat(jobs.totals("purged")).isEqualTo(jobs.expected("unpurged"));
    }

    @Test
    void aClosedDayChangesOnlyInAWindow() {
        jobs.table("invoiced", 5).job("invoiced", "closed_after: 35d");
        jobs.all("run").exited(0);
        jobs.assertExact("invoiced");
        String frozen = jobs.totals("invoiced");
        LocalDate today = LocalDate.parse(box.pg("SELECT current_date"));

        box.pg(
                "INSERT INTO invoiced (day, kind, amount) VALUES ('2020-05-30', 'a', 7), ('2020-01-01', 'a', 7), ('%s', 'a', 7)"
                        .formatted(today));
        jobs.all("run").exited(1);
        assertThat(box.state("invoiced")).isEqualTo("incomplete");
        assertThat(jobs.rejects("invoiced")).isEqualTo("2020-01-01|\n2020-05-30|amount");

        Program dry = jobs.all("run", "--from", "2020-05-30", "--to", "2020-05-30", "--dry-run")
                .exited(0);
        assertThat(dry.out()).containsPattern("2020-05-30 +a +amount +4 +11");
        assertThat(jobs.totals("invoiced")).isEqualTo(frozen + "\n" + today + "|a|7");

        jobs.all("run", "--from", "2020-05-30", "--to", "2020-05-30").exited(1);
        assertThat(jobs.rejects("invoiced")).isEqualTo("2020-01-01|");
        assertThat(jobs.totals("invoiced")).isEqualTo(jobs.expected("invoiced WHERE day <> '2020-01-01'"));

        box.succeed("rejects", "invoiced", "--waive");
        jobs.all("run").exited(0);
        box.pg("INSERT INTO invoiced (day, kind, amount) VALUES ('2020-01-01', 'a', 1)");
        jobs.all("run").exited(1);
        assertThat(jobs.rejects("invoiced"))
                .as("a waiver covers one difference")
                .isEqualTo("2020-01-01|");
    }

    @Test
    void aMassRemovalWaitsForForceWhileNewDaysGoOn() {
        jobs.table("lost", 200).table("restored", 200);
        jobs.all("run").exited(0);
        String history = jobs.totals("lost");

        jobs.write("CREATE TABLE backup AS TABLE lost; TRUNCATE lost, restored");
        assertThat(jobs.all("run").exited(2).err()).contains("remove 400 of the 400 rows", "--force");
        box.succeed("cancel", "lost");
        assertThat(box.state("lost")).isEqualTo("cancelled");
        box.pg("INSERT INTO lost (day, kind, amount) VALUES ('2021-01-01', 'a', 7); INSERT INTO restored TABLE backup");
        assertThat(jobs.all("run").exited(2).err())
                .as("a cancelled run's days are not forgotten")
                .contains("remove 400 of the 401 rows");
        assertThat(jobs.totals("lost")).isEqualTo(history + "\n2021-01-01|a|7");
        assertThat(box.state("restored")).isEqualTo("done");

        box.pg("UPDATE lost_totals SET amount = 0 WHERE day = '2021-01-01'");
        jobs.all("run", "--force", "--from", "2021-01-01", "--to", "2021-01-01").exited(0);
        jobs.assertExact("lost", "restored");
    }

    @Test
    void verifyNamesTheDaysAndRepairRewritesOnlyThose() {
        jobs.table("damaged", 10).table("busy", 10).table("stray", 10);
        jobs.table("floats", 3).job("floats", "columns: {amount: \"sum(amount::float8 / 10)\"}");
        jobs.all("run").exited(0);
        box.pg("""
                UPDATE damaged_totals SET amount = amount + 0.0001 WHERE day = '2020-05-23' AND kind IS NULL;
                DELETE FROM damaged_totals WHERE day = '2020-05-24';
                INSERT INTO damaged_totals (day, kind, amount) VALUES ('2020-05-25', 'ghost', 1);
                INSERT INTO damaged (day, kind, amount, updated_at) VALUES ('2020-05-26', 'a', 1, '2999-01-01');
                INSERT INTO busy (day, kind, amount) VALUES ('2020-05-25', 'a', 1);
                INSERT INTO stray_totals (day, amount) SELECT date '2019-01-01' + n, 1 FROM generate_series(1, 101) n;
                UPDATE floats_totals SET amount = amount * (1 + 1e-15);
                CREATE TABLE before AS SELECT day, xmin::text AS version FROM damaged_totals""");

        List<JsonNode> verdicts = Fixture.lines(jobs.all("verify", "--json").exited(3));
        assertThat(verdicts).map(verdict -> verdict.get("differing").asInt()).containsExactly(4, 0, 101, 0);
        assertThat(verdicts.getFirst().get("differences"))
                .map(it -> it.get("type").asText() + " " + it.get("key").asText() + " " + it.get("columns"))
                .containsExactly(
                        "changed 2020-05-23 [\"amount\"]",
                        "missing 2020-05-24 []",
                        "stray 2020-05-25 []",
                        "changed 2020-05-26 [\"amount\"]");

        assertThat(jobs.all("verify", "--repair").exited(2).err()).contains("remove 101 of the 121 rows");
        jobs.assertExact("damaged");
        assertThat(box.pg("SELECT count(*) FROM damaged_totals WHERE (day, xmin::text) NOT IN (TABLE before)"))
                .isEqualTo("4");
        assertThat(box.pg("SELECT count(*) FROM stray_totals")).isEqualTo("121");
    }

    @Test
    void aScheduledVerifyTakesADeleteThatAwaitsItsRunForNoDrift() {
        for (String name : List.of("awaited", "damaged")) {
            jobs.partitioned(name, 40).job(name, "verify: {schedule: every 1s}");
        }
        jobs.all("run").exited(0);
        jobs.write("""
                DELETE FROM awaited WHERE day = '2020-05-30';
                DELETE FROM damaged WHERE day = '2020-05-30';
                DELETE FROM damaged_totals WHERE day = '2020-04-30'""");

        Program worker = box.serve();

        String drift =
                "SELECT name, verdict::json ->> 'differing' FROM tidemark.job WHERE verdict IS NOT NULL ORDER BY 1";
        Program.eventually("both are verified", () -> box.pg(drift).lines().count() == 2);
        assertThat(box.pg(drift)).isEqualTo("awaited|0\ndamaged|1");
        Program.eventually(
                "the lag is published",
                () -> worker.http().get("/q/metrics").asString().contains("tidemark_lag_seconds"));
    }
}

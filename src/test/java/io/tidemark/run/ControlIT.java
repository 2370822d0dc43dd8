package io.tidemark.run;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Stopping and going on, shown on a backfill that {@code max_rate} keeps from finishing. */
@Tag("many-starts")
class ControlIT {
    private static final String SLOW = "jobs: {orders: {kind: backfill, from: orders, max_rate: 50}}";
    private static final String FLAGS = "SELECT job FROM tidemark.backfills_in_progress";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @BeforeEach
    void createTables() {
        box.pg("CREATE TABLE orders (id bigint PRIMARY KEY); INSERT INTO orders SELECT generate_series(1, 50000)");
        box.ch("CREATE TABLE orders (id Int64) ENGINE = MergeTree ORDER BY id");
        box.jobs(SLOW);
    }

    private Program underWay() {
        long before = box.rows("orders");
        Program run = box.start("run", "orders");
        eventually("rows arrive", () -> box.rows("orders") > before);
        return run;
    }

    private void assertEveryCountedRowArrivedOnce() {
        assertThat(box.ch("SELECT count(), uniqExact(id) FROM orders"))
                .isEqualTo(box.rows("orders") + "|" + box.rows("orders"));
    }

    @Test
    void pauseSigtermAndMaxTimeEachStopAfterTheStepInHand() {
        Program paused = underWay();
        box.succeed("pause", "orders");
        assertThat(paused.exited(0).out()).contains("paused");
        assertEveryCountedRowArrivedOnce();
        assertThat(box.succeed("run", "orders", "--json").json().get("state").asText())
                .isEqualTo("paused");

        box.succeed("resume", "orders");
        underWay().signal("TERM").exited(143);
        assertEveryCountedRowArrivedOnce();

        JsonNode outOfTime =
                box.succeed("run", "orders", "--max-time", "1s", "--json").json();
        assertThat(outOfTime.get("state").asText()).isEqualTo("running");
        assertThat(outOfTime.get("owners").asInt()).isZero();

        box.jobs(SLOW.replace(", max_rate: 50", "")).succeed("run", "orders");
        assertThat(box.state("orders")).isEqualTo("done");
        assertThat(box.rows("orders")).isEqualTo(50_000);
        assertEveryCountedRowArrivedOnce();
        assertThat(box.pg("SELECT count(*) FROM tidemark.run")).isEqualTo("1");
    }

    @Test
    void aChangedDefinitionIsNotResumedAndCancelRollsBack() {
        Program run = underWay();
        assertThat(box.pg(FLAGS)).isEqualTo("orders");

        box.jobs("jobs: {orders: {kind: backfill, from: orders, where: id < 0}}");
        assertThat(box.run("run", "orders").exited(2).err()).contains("has changed", "--again");

        assertThat(box.succeed("cancel", "orders").out()).contains("cancelled");
        run.exited(0);
        assertThat(box.pg(FLAGS)).isEmpty();

        box.succeed("run", "orders");
        assertThat(box.succeed("run", "orders").err()).contains("--again");
        assertThat(box.pg("SELECT state FROM tidemark.run ORDER BY id")).isEqualTo("cancelled\ndone");
    }
}

package io.tidemark.backfill;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Program;
import io.tidemark.testing.Proxy;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The targets here are plain MergeTree tables, in which a row that is sent twice stays twice. */
class ExactlyOnceIT {
    private static final String INSERT = "throwIf";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    /** Three rows share each key, two of them with the same content. */
    private void tables(int rows, String keys) {
        box.pg("""
                CREATE TABLE t AS SELECT n / 3 AS id, n %% 3 / 2 AS v FROM generate_series(0, %d - 1) n;
                CREATE INDEX ON t (id);
                ANALYZE t
                """.formatted(rows));
        box.ch("CREATE TABLE t (id Int32, v Int32) ENGINE = MergeTree PARTITION BY v ORDER BY tuple()");
        box.jobs("jobs: {t: {kind: backfill, from: t, key: id, " + keys + "}}");
    }

    private void assertEachRowOnce() {
        String content =
                "SELECT v, copies, count(*), sum(id) FROM (SELECT id, v, count(*) AS copies FROM t GROUP BY id, v) c"
                        + " GROUP BY v, copies ORDER BY v, copies";
        assertThat(box.ch(content)).isEqualTo(box.pg(content));
        assertThat(String.valueOf(box.rows("t"))).isEqualTo(box.pg("SELECT count(*) FROM t"));
        assertThat(box.pg("SELECT name FROM tidemark.note")).isEmpty();
    }

    private Proxy proxy() throws IOException {
        Proxy proxy = box.closing(new Proxy(Servers.CLICKHOUSE_PORT));
        box.set("TIDEMARK_CLICKHOUSE_URL", box.clickHouseUrl(proxy.port()));
        return proxy;
    }

    @Test
    void anInsertWhoseReplyIsLostLandsOnce() throws IOException {
        tables(30_000, "max_rejects: 0");
        Proxy proxy = proxy();
        proxy.loseReplyTo(INSERT);

        box.succeed("run", "t");

        assertThat(proxy.repliesLost()).isEqualTo(1);
        assertEachRowOnce();
    }

    @Test
    void aSuccessorCompletesAChunkThatLandedInPartAndTheDeadOwnersInsertComesTooLate() throws IOException {
        tables(60_000, "parallelism: 1");
        Proxy proxy = proxy();
        proxy.delayRequest(INSERT);
        Program first = box.start("run", "t");
        eventually("the first insert is on its way", proxy::hasDelayedRequest);
        box.ch("INSERT INTO t VALUES (0, 0), (1, 1), (2, 0), (2, 0), (2, 1)");

        Program second = box.start("run", "t");
        eventually("the second process has copied other ranges", () -> box.rows("t") > 0);
        first.kill();
        second.exited(0);

        assertThat(proxy.deliverLate()).doesNotContain(" 200 ");
        assertEachRowOnce();
    }

    @Test
    void aFailedRunKeepsItsCursorAndCancelClearsTheFlag() {
        tables(30_000, "parallelism: 1, columns: {v: 'checked(id, v)'}");
        String failAbove =
                "CREATE OR REPLACE FUNCTION checked(id int, v int) RETURNS int LANGUAGE sql AS 'SELECT v / (id < %d)::int'";
        box.pg(failAbove.formatted(5_000));
        assertThat(box.run("run", "t").exited(1).err()).contains("division by zero");
        long copied = box.rows("t");
        assertThat(copied).isPositive();

        box.pg(failAbove.formatted(0));
        box.run("run", "t").exited(1);
        assertThat(box.rows("t")).isEqualTo(copied);
        assertThat(box.run("verify", "t", "--repair").exited(2).err()).contains("not finished");
        assertThat(box.pg("SELECT target FROM tidemark.backfills_in_progress")).isEqualTo("t");

        box.succeed("cancel", "t");
        assertThat(box.pg("SELECT target FROM tidemark.backfills_in_progress")).isEmpty();

        box.pg(failAbove.formatted(1_000_000));
        box.succeed("run", "t", "--again");
        assertEachRowOnce();
    }

    @Test
    @Tag("slow")
    void twoProcessesAreKilledAtRandom() throws InterruptedException {
        tables(600_000, "max_rate: 30000");
        Random random = new Random(1);
        Program[] workers = {box.start("run", "t"), box.start("run", "t")};
        for (long rows = 60_000; rows < 600_000; rows += 60_000) {
            long wanted = rows;
            eventually("more rows are copied", () -> box.rows("t") >= wanted);
            Thread.sleep(random.nextInt(250));
            int victim = random.nextInt(workers.length);
            workers[victim].kill();
            workers[victim] = box.start("run", "t");
        }
        List.of(workers).forEach(worker -> worker.exited(0));
        assertEachRowOnce();
    }
}

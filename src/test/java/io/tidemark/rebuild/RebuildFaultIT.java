package io.tidemark.rebuild;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.rebuild.Views.SlowInsert;
import io.tidemark.rebuild.Views.Writers;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Races with writers, crashes and lost replies, each placed at the statement where it hurts. */
@Tag("many-starts")
class RebuildFaultIT {
    private static final String[] REBUILD = {"rebuild", "daily_mv", "--slice-rows", "20000"};
    private static final String JOB = "rebuild:daily_mv";
    private static final String SHADOW_VIEW = "CREATE MATERIALIZED VIEW .*shadow_view";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Views views = new Views(box);

    @BeforeEach
    void createView() {
        box.ch(Views.HITS);
        views.createDaily("daily");
    }

    @Test
    void anInsertThatBeganBeforeTheViewAndOneThatFedItBothCountOnce() throws Exception {
        CompletableFuture<SlowInsert> slow = new CompletableFuture<>();
        new Relay(box).before(SHADOW_VIEW, () -> slow.complete(views.beginInsert()));
        Program rebuild = box.start(REBUILD);

        eventually("it says what it waits for", () -> slow.isDone() && waitsForInsert());
        box.ch(Views.hit(1));
        slow.get().close();

        rebuild.exited(0);
        views.assertDaily("daily");
    }

    @Test
    void mergesThatADeadOwnerStoppedAreRestartedByAnyJob() throws Exception {
        views.createDaily("other");
        CompletableFuture<Program> doomed = new CompletableFuture<>();
        Relay relay = new Relay(box)
                .after(SHADOW_VIEW, () -> box.ch(Views.hit(1) + ";\nOPTIMIZE TABLE hits FINAL"))
                .after("SYSTEM STOP MERGES .*`daily`", () -> doomed.get().kill());
        doomed.complete(box.start(REBUILD));
        doomed.get().await();
        assertThat(relay.isSpent()).isTrue();
        assertThat(views.merges("hits")).isFalse();

        expireLease(JOB + ":rebuild");
        box.succeed("rebuild", "other_mv");
        assertThat(views.merges("hits") && views.merges("daily")).isTrue();

        box.succeed(REBUILD);
        views.assertDaily("daily");
        views.assertNothingTemporary();
    }

    @Test
    void aLostReplyToAnyWriteChangesNothing() throws Exception {
        Relay relay = new Relay(box);
        Stream.of(
                        SHADOW_VIEW,
                        "INSERT INTO .*unhex",
                        "ALTER TABLE .*scratch` MOVE",
                        "ALTER TABLE .*history` MOVE",
                        "ALTER TABLE .*MODIFY QUERY",
                        "EXCHANGE",
                        "ALTER TABLE .*assembled` REPLACE",
                        "ALTER TABLE .*kept_.* ATTACH",
                        "DROP TABLE .*witness_view")
                .forEach(relay::loseReplyTo);
        String doubled = Views.DAILY.replace("sum(amount)", "sum(2 * amount)");
        box.write("new.sql", doubled);

        Writers writers = views.write(2, 200, Views::hit);
        box.succeed("rebuild", "daily_mv", "--slice-rows", "20000", "--select", "new.sql");
        writers.finish();

        assertThat(relay.isSpent()).isTrue();
        views.assertSame("SELECT * FROM daily FINAL", doubled);
        views.assertNothingTemporary();
    }

    @Test
    void anOwnerThatWakesAfterTheRunHasEndedDropsWhatItGoesOnToMake() throws Exception {
        CountDownLatch reached = new CountDownLatch(1);
        CountDownLatch ended = new CountDownLatch(1);
        Relay relay = new Relay(box).before("CREATE TABLE .*_snapshot", () -> {
            reached.countDown();
            ended.await();
        });
        Program stale = box.start(REBUILD);
        eventually("the first owner is about to make a table", () -> reached.getCount() == 0);
        stale.signal("STOP");
        expireLease(JOB + ":rebuild");
        box.succeed(REBUILD);

        ended.countDown();
        eventually("its table is there", () -> !views.ours("rebuild").isEmpty());
        stale.signal("CONT").exited(0);

        assertThat(relay.isSpent()).isTrue();
        views.assertDaily("daily");
        views.assertNothingTemporary();
    }

    @Test
    void anOwnerThatWakesAfterItsSuccessorSwappedCannotSwapBack() throws Exception {
        CountDownLatch reached = new CountDownLatch(1);
        CountDownLatch swapped = new CountDownLatch(1);
        CompletableFuture<Program> stale = new CompletableFuture<>();
        Relay relay = new Relay(box)
                .before("EXCHANGE", () -> {
                    reached.countDown();
                    swapped.await();
                })
                .after("EXCHANGE", () -> {
                    swapped.countDown();
                    stale.get().signal("CONT").await();
                });
        stale.complete(box.start(REBUILD));
        eventually("the first owner is about to swap", () -> reached.getCount() == 0);
        stale.get().signal("STOP");
        expireLease(JOB + ":rebuild");

        box.succeed(REBUILD);

        assertThat(relay.isSpent()).isTrue();
        assertThat(box.ch("""
                SYSTEM FLUSH LOGS;
                SELECT countIf(type = 'QueryFinish'), countIf(exception_code = 60) FROM system.query_log
                WHERE current_database = currentDatabase() AND startsWith(query, 'EXCHANGE')
                """)).isEqualTo("1|1");
        views.assertDaily("daily");
        views.assertNothingTemporary();
    }

    @Test
    void anInsertThatTheSwapSplitIsPutRightEvenInAPartitionThatTheSourceHasLost() throws Exception {
        box.ch("INSERT INTO daily " + Views.DAILY + ";\n" + """
                CREATE TABLE everything ENGINE = Memory AS SELECT * FROM hits;
                CREATE MATERIALIZED VIEW everything_mv TO everything AS SELECT * FROM hits;
                ALTER TABLE hits DROP PARTITION 202601;
                CREATE TABLE ids (id UInt64, at DateTime('UTC')) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(at) ORDER BY (id, at);
                CREATE MATERIALIZED VIEW ids_mv TO ids AS SELECT id, at FROM hits;
                INSERT INTO ids SELECT id, at FROM hits
                """);
        box.jobs("jobs: {daily: {kind: rebuild, view: daily_mv}, ids: {kind: rebuild, view: ids_mv}}");
        String bypass = "DETACH TABLE %1$s SYNC;\n%2$s;\nATTACH TABLE %1$s";
        String past = bypass.formatted("daily_mv", Views.hit(3));
        Relay relay = new Relay(box)
                .after("EXCHANGE .*`daily`", () -> box.ch(past + ";\nOPTIMIZE TABLE hits FINAL"))
                .after("EXCHANGE .*`daily`", () -> box.ch(past))
                .after("EXCHANGE .*`ids`", () -> box.ch(bypass.formatted("ids_mv", Views.hit(2))));

        assertThat(box.succeed("run", "daily", "ids", "--partition", "202602", "--force")
                        .out())
                .contains("put right an insert");

        views.assertSame("SELECT * FROM ids FINAL", "SELECT DISTINCT id, at FROM hits");
        assertThat(relay.isSpent()).isTrue();
        views.assertSame("SELECT * FROM daily FINAL", Views.DAILY.replace("hits", "everything"));
        views.assertNothingTemporary();

        // An update hides which rows have arrived, so only what the source covers can be put right.
        relay.after(
                "EXCHANGE",
                () -> box.ch(
                        past
                                + ";\nALTER TABLE hits UPDATE amount = 7 WHERE at >= '2026-03-01' SETTINGS mutations_sync = 1"));
        String january = "SELECT sum(n) FROM daily WHERE day < '2026-02-01'";
        String before = box.ch(january);
        assertThat(box.succeed("rebuild", "daily_mv", "--partition", "202602", "--force")
                        .out())
                .contains("twice or never in 202601");
        assertThat(box.ch(january)).isEqualTo(before);
        views.assertSame(
                "SELECT * FROM daily FINAL WHERE day >= '2026-02-01'", Views.DAILY + " HAVING day >= '2026-02-01'");
    }

    @Test
    void aKilledFillResumesAndACancelledOneLeavesTheOldViewFed() throws Exception {
        box.ch("INSERT INTO daily " + Views.DAILY);
        String table = "SELECT uuid FROM system.tables WHERE database = currentDatabase() AND name = 'daily'";
        String before = box.ch(table);
        Writers writers = views.write(2, 200, Views::hit);

        Program cancelled = box.start("rebuild", "daily_mv", "--max-rate", "100");
        eventually("the fill has begun", () -> box.rows(JOB) > 0);
        box.succeed("cancel", JOB);
        cancelled.exited(0);
        assertThat(box.ch(table)).isEqualTo(before);
        views.assertNothingTemporary();

        Program killed = box.start("rebuild", "daily_mv", "--max-rate", "100");
        eventually("the fill has begun anew", () -> box.state(JOB).equals("running") && box.rows(JOB) > 0);
        killed.kill();
        String snapshot = box.ch("SELECT name FROM system.tables WHERE name LIKE 'rebuild_" + box.name + "%snapshot'");
        Relay relay = new Relay(box).after("INSERT INTO .*" + snapshot, () -> {});
        expireLease(JOB + ":rebuild");
        box.succeed(REBUILD);
        writers.finish();

        assertThat(relay.isSpent()).as("went on with the same snapshot").isTrue();
        assertThat(box.ch(table)).isNotEqualTo(before);
        views.assertDaily("daily");
        views.assertNothingTemporary();
    }

    @Test
    void neitherADeadVerificationNorAFailedFillLeavesAnythingOnTheSource() throws Exception {
        box.ch("INSERT INTO daily " + Views.DAILY);
        box.jobs("jobs: {check: {kind: rebuild, view: daily_mv}}");
        CompletableFuture<Program> doomed = new CompletableFuture<>();
        new Relay(box).after(SHADOW_VIEW, () -> doomed.get().kill());
        doomed.complete(box.start("verify", "check"));
        doomed.get().await();
        assertThat(views.ours("rebuild")).contains("shadow_view");
        expireLease("check:errand: verify");
        box.write("new.sql", Views.DAILY.replace("sum(amount)", "sum(amount + throwIf(id = 7, 'an old bad row'))"));

        assertThat(box.run("rebuild", "daily_mv", "--select", "new.sql")
                        .exited(1)
                        .err())
                .contains("an old bad row");

        views.assertNothingTemporary();
        box.ch(Views.hit(7));
        views.assertDaily("daily");
    }

    @Test
    void aCancellationThatCameBeforeItsHistoryStillCancelsIt() throws Exception {
        box.ch("""
                CREATE TABLE moves (id UInt64, v UInt64, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id;
                INSERT INTO moves SELECT number, 5, 1 FROM numbers(4);
                CREATE MATERIALIZED VIEW moves_mv ENGINE = CollapsingMergeTree(sign) ORDER BY id AS SELECT * FROM moves
                """);
        Relay relay = new Relay(box)
                .before(
                        "INSERT INTO .*snapshot",
                        () -> box.ch("INSERT INTO moves VALUES (0, 5, -1), (1, 5, -1), (2, 5, -1), (2, 4, 1)"))
                .loseReplyTo("ALTER TABLE .* DELETE")
                .after("ALTER TABLE .* DELETE", () -> box.ch("INSERT INTO moves VALUES (2, 4, -1), (2, 6, 1)"));

        box.succeed("rebuild", "moves_mv");

        assertThat(relay.isSpent()).isTrue();
        assertThat(box.ch("SELECT sum(sign), sum(sign * v) FROM moves_mv")).isEqualTo("2|11");
        assertThat(box.ch("SELECT id, v FROM moves_mv FINAL ORDER BY id")).isEqualTo("2|6\n3|5");
    }

    /** Every rebuild is checked, as the next would hide its error. */
    @Test
    @Tag("slow")
    void twoHundredRebuildsUnderFourWritersAreExact() throws Exception {
        int rebuilds = Integer.getInteger("rebuilds", 200);
        box.jobs("jobs: {daily: {kind: rebuild, view: daily_mv}}");
        Writers writers = views.write(4, 20, Views::hit);
        String[] words = Stream.concat(Stream.of("run"), Collections.nCopies(rebuilds, "daily").stream())
                .toArray(String[]::new);
        int[] checked = {0};
        Relay relay = new Relay(box);
        for (int i = 0; i < rebuilds; i++) {
            relay.after(
                    "DROP TABLE .*_witness`",
                    () -> writers.whileIdle(() -> {
                        if (!box.pg("SELECT cursor FROM tidemark.unit WHERE job = 'daily'")
                                .contains("\"cut\"")) {
                            views.assertDaily("daily");
                            checked[0]++;
                        }
                    }));
        }
        Program run = box.start(words);
        while (run.isAlive()) {
            Thread.sleep(500);
        }
        long inserts = writers.finish();

        String out = run.exited(0).out();
        long split = out.lines().filter(line -> line.contains("put right")).count();
        assertThat(relay.isSpent()).isTrue();
        assertThat(out.lines().filter(line -> line.startsWith("daily: done"))).hasSize(rebuilds);
        assertThat(checked[0]).isGreaterThanOrEqualTo(rebuilds - 2 * (int) split);
        views.assertDaily("daily");
        System.out.printf(
                "%d rebuilds, %d checked, %d inserts, %d split by the swap%n", rebuilds, checked[0], inserts, split);
    }

    private boolean waitsForInsert() {
        return box.pg("SELECT activity FROM tidemark.run").contains("waiting for the insert");
    }

    /** Spares the test the wait for a dead owner's lease to run out. */
    private void expireLease(String unit) throws IOException {
        String lock = "tidemark:" + box.pg("SELECT id FROM tidemark.installation") + ":lock:" + unit;
        try (Socket redis = new Socket(InetAddress.getLoopbackAddress(), Servers.REDIS_PORT)) {
            redis.getOutputStream()
                    .write(("AUTH test\r\nDEL '" + lock + "'\r\nQUIT\r\n").getBytes(StandardCharsets.UTF_8));
            redis.getInputStream().readAllBytes();
        }
    }
}

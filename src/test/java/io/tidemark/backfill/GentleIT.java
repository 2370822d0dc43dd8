package io.tidemark.backfill;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.tidemark.testing.Command;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("many-starts")
class GentleIT {
    private static final String TABLE = """
            CREATE TABLE t (id int PRIMARY KEY, at timestamptz NOT NULL DEFAULT now());
            INSERT INTO t SELECT generate_series(1, 12000);
            ANALYZE t
            """;
    private static final String EACH_ONCE = "SELECT count(), uniqExact(id) FROM ";
    private static final Path AS_USER = Command.inCheckout("scripts/as-user.sh");

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private void awaitHold(String reason) {
        eventually(
                "it holds: " + reason,
                () -> box.state("t").equals("running")
                        && !box.pg("SELECT 1 FROM tidemark.unit WHERE hold ~ '" + reason + "'")
                                .isEmpty());
    }

    @Test
    void holdsOnTooManyPartsAndKeepsToMaxRate() {
        box.pg(TABLE);
        box.ch("""
                CREATE TABLE t (id Int32) ENGINE = MergeTree ORDER BY id SETTINGS parts_to_delay_insert = 30;
                SYSTEM STOP MERGES t;
                INSERT INTO t SELECT -number FROM numbers(22) SETTINGS max_block_size = 1, min_insert_block_size_rows = 1;
                """);
        box.jobs("jobs: {t: {kind: backfill, from: t, max_rate: 4000}}");

        Program run = box.start("run", "t");
        awaitHold("parts");
        assertThat(box.succeed("status", "t").out()).contains("22 active parts", "max_parts (21)");
        assertThat(box.rows("t")).isZero();
        long released = System.nanoTime();
        box.ch("TRUNCATE TABLE t;\nSYSTEM START MERGES t");

        run.exited(0);
        // Two chunks of a quarter second may be under way at once, before any is paid for.
        assertThat(Duration.ofNanos(System.nanoTime() - released)).isGreaterThan(Duration.ofMillis(1_900));
        assertThat(box.ch(EACH_ONCE + "t")).isEqualTo("12000|12000");
    }

    @Test
    void halvesAChunkThatTimesOut() {
        box.pg(TABLE);
        // Any statement that reads over 300 rows outlasts its timeout.
        box.pg("""
                CREATE FUNCTION slow(id int) RETURNS int LANGUAGE sql AS $$
                    SELECT pg_sleep(60) WHERE set_config('my.rows', (coalesce(nullif(current_setting('my.rows', true), ''), '0')::int + 1)::text, true)::int > 300;
                    SELECT id $$;
                DELETE FROM t WHERE id > 500
                """);
        box.jobs("jobs: {t: {kind: backfill, from: t, columns: {copy: slow(id)}, chunk_time: 20ms}}");

        box.succeed("run", "t");

        assertThat(box.ch("SELECT count(), uniqExact(copy) FROM t")).isEqualTo("500|500");
        assertThat(box.pg("SELECT holds > 0 FROM tidemark.job")).isEqualTo("t");
    }

    @Test
    void watchesAPrimaryAndReadsFromItsStandby() throws Exception {
        int primaryPort = Servers.freePort();
        int standbyPort = Servers.freePort();
        box.write("password", "test");
        tool("initdb -D primary -U test --pwfile password -A scram-sha-256 -E UTF8 --no-sync --wal-segsize 1");
        Connection primary = start(
                "primary",
                primaryPort,
                "-c archive_mode=on -c archive_command='test ! -e ../stall' -c wal_sender_timeout=0");
        Sandbox.query(primary, TABLE + "; CREATE ROLE reader LOGIN PASSWORD 'reader'; GRANT SELECT ON t TO reader");
        tool("pg_basebackup -D standby -R -c fast --no-sync -d postgres://test:test@127.0.0.1:" + primaryPort);
        Connection standby = start("standby", standbyPort, "-c wal_receiver_status_interval=1");
        box.set("TIDEMARK_LEDGER_URL", box.postgresUrl(Servers.POSTGRES_PORT));
        box.jobs("""
                jobs:
                  t: {kind: backfill, from: t, max_replica_lag: 500ms, max_wal_backlog: 1}
                  blind: {kind: backfill, from: t, to: blind}
                  replica: {kind: backfill, from: t, to: replica, max_replica_lag: 1h}
                """);

        pauseReplay(standby);
        box.write("stall", "");
        for (int id = -1; id >= -3; id--) {
            Sandbox.query(primary, "INSERT INTO t VALUES (" + id + "); SELECT pg_switch_wal()");
        }
        box.set("TIDEMARK_POSTGRES_URL", "postgres://test:test@127.0.0.1:" + primaryPort + "/postgres");
        Program held = box.start("run", "t");
        awaitHold("replica lag is \\d.*; \\d WAL segments await archiving");

        box.set("TIDEMARK_POSTGRES_URL", "postgres://reader:reader@127.0.0.1:" + primaryPort + "/postgres");
        assertThat(box.succeed("run", "blind").out()).contains("replica lag is unknown", "WAL backlog is unknown");

        box.set("TIDEMARK_POSTGRES_URL", "postgres://reader:reader@127.0.0.1:" + standbyPort + "/postgres");
        box.succeed("run", "replica");
        assertThat(box.ch(EACH_ONCE + "replica")).isEqualTo("12000|12000");
        assertThat(Long.parseLong(box.ch("SELECT toUnixTimestamp64Micro(max(_version)) FROM replica")))
                .as("a version is older than the writes that the standby had not replayed")
                .isLessThan(Long.parseLong(
                        Sandbox.query(primary, "SELECT (extract(epoch FROM at) * 1e6)::bigint FROM t WHERE id = -1")));

        assertThat(box.rows("t")).isZero();
        Files.delete(box.folder.resolve("stall"));
        Sandbox.query(standby, "SELECT pg_wal_replay_resume()");
        eventually("it goes on", () -> {
            // A write wakes the archiver, and makes the standby report.
            Sandbox.query(
                    primary, "SELECT pg_logical_emit_message(true, '', ''), pg_switch_wal() WHERE random() < 0.1");
            return !held.isAlive();
        });
        held.exited(0);
        assertThat(box.ch(EACH_ONCE + "t")).isEqualTo("12003|12003");
    }

    @Test
    void aStandbyBringsBackNoRowThatASyncHasRemoved() throws Exception {
        int primaryPort = Servers.freePort();
        int standbyPort = Servers.freePort();
        box.write("password", "test");
        tool("initdb -D primary -U test --pwfile password -A scram-sha-256 -E UTF8 --no-sync --wal-segsize 1");
        Connection primary = start("primary", primaryPort, "");
        Sandbox.query(primary, TABLE + "; CREATE ROLE reader LOGIN PASSWORD 'reader'; GRANT SELECT ON t TO reader");
        tool("pg_basebackup -D standby -R -c fast --no-sync -d postgres://test:test@127.0.0.1:" + primaryPort);
        Connection standby = start("standby", standbyPort, "");
        pauseReplay(standby);
        box.set("TIDEMARK_LEDGER_URL", box.postgresUrl(Servers.POSTGRES_PORT));
        box.jobs("jobs: {t: {kind: backfill, from: t, max_replica_lag: 1h}, follow: {kind: sync, from: t}}");
        Sandbox.query(primary, "DELETE FROM t WHERE id = 7; CREATE TABLE t_outbox AS SELECT 7 AS id");
        box.set("TIDEMARK_POSTGRES_URL", "postgres://test:test@127.0.0.1:" + primaryPort + "/postgres");
        box.succeed("run", "follow");

        box.set("TIDEMARK_POSTGRES_URL", "postgres://reader:reader@127.0.0.1:" + standbyPort + "/postgres");
        Program held = box.start("run", "t");
        awaitHold("the standby has not replayed what follow has delivered");
        Sandbox.query(standby, "SELECT pg_wal_replay_resume()");

        held.exited(0);
        assertThat(box.ch("SELECT count(), countIf(id = 7) FROM t FINAL")).isEqualTo("11999|0");

        pauseReplay(standby);
        Sandbox.query(primary, "DELETE FROM t WHERE id = 8; INSERT INTO t_outbox VALUES (8)");
        box.set("TIDEMARK_POSTGRES_URL", "postgres://test:test@127.0.0.1:" + primaryPort + "/postgres");
        box.succeed("run", "follow");
        box.set("TIDEMARK_POSTGRES_URL", "postgres://reader:reader@127.0.0.1:" + standbyPort + "/postgres");
        Program repair = box.start("verify", "t", "--repair");
        eventually("the repair waits", () -> repair.err().contains("the standby has not replayed"));
        Sandbox.query(standby, "SELECT pg_wal_replay_resume()");

        repair.exited(0);
        assertThat(box.ch("SELECT count(), countIf(id = 8) FROM t FINAL")).isEqualTo("11998|0");
    }

    @Test
    void holdsWhileTheTableIsVacuumedAgainstWraparound() throws Exception {
        int port = Servers.freePort();
        box.write("password", "test");
        tool("initdb -D primary -U test --pwfile password -A scram-sha-256 -E UTF8 --no-sync --wal-segsize 1");
        Connection primary = start("primary", port, "-c autovacuum_naptime=1 -c synchronous_commit=off");
        Sandbox.query(primary, TABLE + """
                ; UPDATE t SET at = now(); UPDATE t SET at = now(); UPDATE t SET at = now();
                ALTER TABLE t SET (autovacuum_enabled = off, autovacuum_freeze_max_age = 100000,
                                   autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1)
                """);
        Sandbox.query(primary, "DO $$ BEGIN FOR i IN 1..100100 LOOP PERFORM txid_current(); COMMIT; END LOOP; END $$");
        String vacuums = "FROM pg_stat_progress_vacuum WHERE relid = 't'::regclass";
        eventually(
                "the vacuum has begun",
                () -> !Sandbox.query(primary, "SELECT 1 " + vacuums).isEmpty());
        box.set("TIDEMARK_LEDGER_URL", box.postgresUrl(Servers.POSTGRES_PORT));
        box.set("TIDEMARK_POSTGRES_URL", "postgres://test:test@127.0.0.1:" + port + "/postgres");
        box.jobs("jobs: {t: {kind: backfill, from: t}}");

        box.start("run", "t");

        awaitHold("a vacuum to prevent wraparound has scanned \\d+% of t");
        assertThat(box.rows("t")).isZero();
    }

    private static void pauseReplay(Connection standby) throws Exception {
        Sandbox.query(standby, "SELECT pg_wal_replay_pause()");
        eventually(
                "replay has paused",
                () -> Sandbox.query(standby, "SELECT pg_get_wal_replay_pause_state()")
                        .equals("paused"));
    }

    private void tool(String command) throws IOException, InterruptedException {
        Command.bash(box.folder, "PATH=$1:$PATH; \"$2\" " + command, Command.tool("tools", ""), AS_USER);
    }

    private Connection start(String data, int port, String options) throws Exception {
        box.closing(() -> tool("pg_ctl stop -m immediate -D " + data));
        tool(
                "pg_ctl start -D %s -l %s.log -o \"-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off %s\""
                        .formatted(data, data, port, options));
        return box.closing(
                DriverManager.getConnection("jdbc:postgresql://127.0.0.1:" + port + "/postgres", "test", "test"));
    }

    @Test
    void worksThroughPgBouncerInTransactionMode() throws IOException {
        Path unpacked = Servers.home().resolve("pgbouncer/usr");
        assumeTrue(
                Files.isExecutable(unpacked.resolve("sbin/pgbouncer")), "./dev test gets PgBouncer only where apt is");
        int port = Servers.freePort();
        box.write("users.txt", "\"test\" \"test\"");
        // Round robin gives a client's next transaction another server connection.
        box.write("pgbouncer.ini", """
                [databases]
                * = host=127.0.0.1 port=%d
                [pgbouncer]
                listen_addr = 127.0.0.1
                listen_port = %d
                unix_socket_dir =
                auth_type = scram-sha-256
                auth_file = users.txt
                pool_mode = transaction
                default_pool_size = 3
                server_round_robin = 1
                """.formatted(Servers.POSTGRES_PORT, port));
        box.closing(new Command(
                        box.folder,
                        AS_USER,
                        "env",
                        "LD_LIBRARY_PATH=" + unpacked.resolve("lib/x86_64-linux-gnu"),
                        unpacked.resolve("sbin/pgbouncer"),
                        "pgbouncer.ini"))
                .listening(port);
        box.pg(TABLE);
        box.set("TIDEMARK_POSTGRES_URL", box.postgresUrl(port));

        // The large values make it cancel a read through the pooler.
        box.succeed("backfill", "t", "--columns", "v=repeat('x', (id < 100)::int * 500000)");

        assertThat(box.ch(EACH_ONCE + "t")).isEqualTo("12000|12000");
        box.succeed("verify", "backfill:t");
    }
}

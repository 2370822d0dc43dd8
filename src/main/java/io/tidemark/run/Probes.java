package io.tidemark.run;

import io.tidemark.base.Durations;
import io.tidemark.base.Fault;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.mongo.Mongo;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Postgres;
import io.tidemark.postgres.Session;
import io.tidemark.run.Throttle.Probe;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** The signs of health that a {@link Throttle} can watch. */
public final class Probes {
    private static final Duration MAX_REPLICA_LAG = Duration.ofSeconds(30);
    private static final long MAX_WAL_BACKLOG = 64;
    private static final long MAX_PARTS = 300;
    private static final Duration TIMEOUT = Duration.ofSeconds(5);
    private static final Pattern PARTS_SETTING = Pattern.compile("parts_to_(?:delay|throw)_insert = '?([1-9]\\d*)");

    /** A standby that has replayed all it was sent is not behind, however old its last transaction is. */
    private static final String REPLICA_LAG = """
            SELECT CASE WHEN bool_or(state IS NULL) THEN NULL ELSE extract(epoch FROM greatest(
                       max(replay_lag), interval '0',
                       CASE WHEN pg_is_in_recovery() AND pg_last_wal_receive_lsn() > pg_last_wal_replay_lsn()
                            THEN now() - pg_last_xact_replay_timestamp() END)) END
            FROM pg_stat_replication
            """;

    private static final String ARCHIVING = "SELECT 1 WHERE current_setting('archive_mode') <> 'off'";
    private static final String WAL_BACKLOG =
            "SELECT count(*) FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready'";

    /** Without the privilege, a vacuum is seen but not its table. */
    private static final String WRAPAROUND_VACUUM = """
            SELECT v.relid::regclass::text, 100 * v.heap_blks_scanned / greatest(v.heap_blks_total, 1)
            FROM pg_stat_progress_vacuum v JOIN pg_stat_activity a USING (pid)
            WHERE v.datname = current_database() AND (v.relid IS NULL OR a.query LIKE 'autovacuum:%to prevent wraparound%'
                  AND (v.relid = ?::oid OR v.relid IN (SELECT relid FROM pg_partition_tree(?::oid))))
            """;

    /** ClickHouse does not count large parts against an insert either. */
    private static final String PARTS = """
            SELECT max(parts) FROM (
                SELECT count() AS parts FROM system.parts
                WHERE database = %s AND table = %s AND active AND bytes_on_disk < 1e9 GROUP BY partition_id)
            """;

    private Probes() {}

    /** Replica lag, WAL that awaits archiving, and a vacuum of the table against wraparound. */
    public static List<Probe> postgres(
            Postgres postgres, PgTable table, Optional<Duration> maxReplicaLag, Optional<Long> maxWalBacklog) {
        return List.of(
                probe("replica lag", postgres, session -> replicaLag(session, maxReplicaLag.orElse(MAX_REPLICA_LAG))),
                probe("WAL backlog", postgres, session -> walBacklog(session, maxWalBacklog.orElse(MAX_WAL_BACKLOG))),
                probe("wraparound vacuum", postgres, session -> wraparoundVacuum(session, table)));
    }

    /** How far the majority of a MongoDB replica set is behind. */
    public static Probe mongo(Mongo mongo, Optional<Duration> maxReplicaLag) {
        return new Probe("replica lag", () -> lagging(mongo.majorityLag(), maxReplicaLag.orElse(MAX_REPLICA_LAG)));
    }

    /** Active parts in one partition. By default it holds well before the table would delay or refuse an insert. */
    public static Probe parts(ClickHouse clickHouse, ChTable table, Optional<Long> maxParts) {
        long limit = maxParts.orElse(PARTS_SETTING
                .matcher(table.engineFull())
                .results()
                .map(setting -> Math.max(1, Long.parseLong(setting.group(1)) * 7 / 10))
                .reduce(MAX_PARTS, Math::min));
        String sql = PARTS.formatted(
                ChSql.literal(table.name().database()),
                ChSql.literal(table.name().table()));
        return new Probe(
                "the number of parts",
                () -> Optional.of(clickHouse.number(sql))
                        .filter(parts -> parts > limit)
                        .map(parts -> "%s has %d active parts in one partition, over max_parts (%d)"
                                .formatted(table.name(), parts, limit)));
    }

    private static Probe probe(String name, Postgres postgres, Postgres.Use<Optional<String>> read) {
        return new Probe(name, () -> postgres.transaction(TIMEOUT, read));
    }

    private static Optional<String> replicaLag(Session session, Duration limit) {
        Duration lag = session.committing()
                .<Duration>first(
                        REPLICA_LAG,
                        row -> row.getObject(1) == null ? null : Duration.ofMillis((long) (row.getDouble(1) * 1000)))
                .orElseThrow(Probes::hidden);
        return lagging(lag, limit);
    }

    private static Optional<String> lagging(Duration lag, Duration limit) {
        return Optional.of("replica lag is %s, over max_replica_lag (%s)"
                        .formatted(Durations.format(lag), Durations.format(limit)))
                .filter(_ -> lag.compareTo(limit) > 0);
    }

    private static Optional<String> walBacklog(Session session, long limit) {
        return session.first(ARCHIVING, _ -> true)
                .flatMap(_ -> session.first(WAL_BACKLOG, row -> row.getLong(1)))
                .filter(segments -> segments > limit)
                .map(segments ->
                        "%d WAL segments await archiving, over max_wal_backlog (%d)".formatted(segments, limit));
    }

    private static Optional<String> wraparoundVacuum(Session session, PgTable table) {
        return session.committing()
                .first(
                        WRAPAROUND_VACUUM,
                        row -> {
                            if (row.getString(1) == null) {
                                throw hidden();
                            }
                            return "a vacuum to prevent wraparound has scanned %d%% of %s"
                                    .formatted(row.getLong(2), row.getString(1));
                        },
                        table.oid(),
                        table.oid());
    }

    private static Fault hidden() {
        return Fault.lasting("the role lacks pg_monitor");
    }
}

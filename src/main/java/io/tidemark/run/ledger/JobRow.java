package io.tidemark.run.ledger;

import io.quarkus.hibernate.orm.panache.PanacheEntityBase;
import io.tidemark.base.Json;
import io.tidemark.run.FollowUp;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the ledger knows of a job across its runs. The migration describes the columns. */
@Entity
@Table(name = "job")
public class JobRow extends PanacheEntityBase {
    private static final String PRUNE = """
            WITH runs AS (DELETE FROM tidemark.run WHERE job = ?1
                          AND id < (SELECT id FROM tidemark.run WHERE job = ?1 ORDER BY id DESC OFFSET 999 LIMIT 1)),
                 rejects AS (DELETE FROM tidemark.reject WHERE job = ?1 AND waived < now() - interval '90 days')
            DELETE FROM tidemark.throughput WHERE job = ?1 AND period < now() - interval '7 days'
            """;
    private static final String ADD_THROUGHPUT = """
            INSERT INTO tidemark.throughput AS t VALUES (?1, date_bin('10 s', now(), 'epoch'), ?2)
            ON CONFLICT (job, period) DO UPDATE SET rows = t.rows + excluded.rows
            """;

    @Id
    public String name;

    public String kind;
    public @Nullable String keys;
    public boolean paused;
    public boolean wanted;
    public @Nullable Long run;
    public @Nullable Instant runSlot;
    public @Nullable Instant verifySlot;
    public @Nullable String problem;
    public String launched;
    public @Nullable String errand;
    public @Nullable Instant errandSeen;
    public @Nullable String verdict;
    public @Nullable Instant verified;
    public @Nullable Instant lastSuccess;
    public @Nullable Instant pruned;
    public long rejects;
    public long totalRows;
    public long holds;
    public long lockLosses;

    /** The jobs that {@code serve} should be working on. */
    public static List<String> calledFor() {
        return Sql.list(String.class, """
                SELECT j.name FROM tidemark.job j LEFT JOIN tidemark.run r ON r.id = j.run
                WHERE r.cancelling OR NOT j.paused AND (j.wanted OR r.state = 'running' AND r.served)
                """);
    }

    public Optional<RunRow> latestRun() {
        return Optional.ofNullable(run).map(RunRow::get);
    }

    public List<FollowUp> launches() {
        return List.of(Json.read(launched, FollowUp[].class));
    }

    void count(long rows) {
        Sql.execute(ADD_THROUGHPUT, name, rows);
        prune(); // a webhook job's one run never ends
        totalRows += rows;
    }

    /** Drops old history, at most hourly. */
    void prune() {
        Instant now = Instant.now();
        if (pruned == null || pruned.isBefore(now.minus(Duration.ofHours(1)))) {
            pruned = now;
            Sql.execute(PRUNE, name);
        }
    }
}

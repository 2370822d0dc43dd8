package io.tidemark.run.ledger;

import io.quarkus.hibernate.orm.panache.PanacheEntityBase;
import io.tidemark.base.Json;
import io.tidemark.run.LeaseLost;
import io.tidemark.run.Unit;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A unit of a job's latest run, or of an errand: its cursor, and the fencing number of its owner. */
@Entity
@Table(name = "unit")
public class UnitRow extends PanacheEntityBase {
    private static final String ADD = """
            INSERT INTO tidemark.unit AS u (job, run, name, stage, lasting, cursor)
            SELECT ?1, ?2, name, stage, lasting, cursor
            FROM json_to_recordset(CAST(?3 AS json)) n(name text, stage int, lasting boolean, cursor text)
            ON CONFLICT (job, name) DO UPDATE
            SET run = excluded.run, stage = excluded.stage, done = false, rows = 0, hold = NULL, held_until = NULL
            WHERE u.run <> excluded.run
            """;

    @Id
    public long id;

    public String job;
    public String name;
    public @Nullable Long run;
    public int stage;
    public boolean lasting;
    public @Nullable String cursor;
    public boolean done;
    public long rows;
    public long fence;
    public @Nullable String owner;
    public boolean awaiting;
    public @Nullable String hold;
    public @Nullable Instant heldUntil;

    /** The run's first unfinished units, lowest stage first. */
    public static List<UnitRow> open(long run) {
        return Sql.list(
                UnitRow.class,
                "SELECT * FROM tidemark.unit WHERE run = ?1 AND NOT done ORDER BY stage, id LIMIT 500",
                run);
    }

    static boolean anyOpen(long run) {
        return Sql.list(Boolean.class, "SELECT EXISTS (SELECT FROM tidemark.unit WHERE run = ?1 AND NOT done)", run)
                .getFirst();
    }

    /** The run's unfinished units that have ever had an owner. */
    public static List<UnitRow> begun(long run) {
        return list("run = ?1 and not done and fence > 0", run);
    }

    public static boolean isAlone(UnitRow unit) {
        return count("job = ?1 and run = ?2", unit.job, unit.run) == 1;
    }

    /** Units of other jobs that may be in the middle of a step that writes one of the tables which this run locks. */
    public static List<UnitRow> inTheWayOf(RunRow locker) {
        return locker.locks.length == 0 ? List.of() : Sql.list(UnitRow.class, """
                SELECT u.* FROM tidemark.run r JOIN tidemark.unit u ON u.run = r.id AND NOT u.done
                WHERE r.finished IS NULL AND r.job <> ?1 AND r.writes && CAST(?2 AS text[]) AND u.owner IS NOT NULL AND NOT u.awaiting
                """, locker.job, locker.locks);
    }

    public static Optional<UnitRow> ownedWith(long fence) {
        return find("fence = ?1 and owner is not null", fence).firstResultOptional();
    }

    /** The unit of an errand, made on first use. */
    public static UnitRow ofErrand(String job, String name) {
        Sql.execute(
                "INSERT INTO tidemark.unit (job, name, lasting) VALUES (?1, ?2, true) ON CONFLICT DO NOTHING",
                job,
                name);
        return Sql.list(UnitRow.class, "SELECT * FROM tidemark.unit WHERE job = ?1 AND name = ?2", job, name)
                .getFirst();
    }

    /** The unit as the ledger has it now, provided that nobody has claimed it since this copy was read. */
    public UnitRow stillOurs() {
        return ifStillOurs().orElseThrow(() -> new LeaseLost(name));
    }

    public Optional<UnitRow> ifStillOurs() {
        return UnitRow.<UnitRow>findByIdOptional(id).filter(current -> current.fence == fence);
    }

    /** Makes every earlier owner's writes fail. */
    public void claim(String newOwner) {
        fence = Sql.list(Long.class, "SELECT nextval('tidemark.fence')").getFirst();
        owner = newOwner;
        awaiting = false;
    }

    /** Holds that follow one another with no step between them count as one. */
    public void hold(JobRow of, String reason, Instant until) {
        of.holds += heldUntil == null ? 1 : 0;
        hold = reason;
        heldUntil = until;
    }

    static void open(RunRow run, List<Unit> units) {
        Sql.execute("DELETE FROM tidemark.unit WHERE job = ?1 AND NOT lasting", run.job);
        add(run, units);
    }

    static void add(RunRow run, List<Unit> units) {
        if (!units.isEmpty()) {
            Sql.execute(
                    ADD,
                    run.job,
                    run.id,
                    Json.write(units.stream().map(NewUnit::of).toList()));
        }
    }

    /** The cursor travels as a text, in which PostgreSQL accepts the escape for a zero byte. */
    record NewUnit(
            String name,
            int stage,
            boolean lasting,
            @Nullable String cursor) {
        static NewUnit of(Unit unit) {
            return new NewUnit(
                    unit.name(),
                    unit.stage(),
                    unit.lasting(),
                    unit.cursor() == null ? null : Json.write(unit.cursor()));
        }
    }
}

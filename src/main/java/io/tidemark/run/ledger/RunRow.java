package io.tidemark.run.ledger;

import io.quarkus.hibernate.orm.panache.PanacheEntityBase;
import io.tidemark.base.Json;
import io.tidemark.run.Options;
import io.tidemark.run.State;
import io.tidemark.run.Unit;
import io.tidemark.run.Work;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One run of a job, from its start to done or cancelled, however many processes and attempts that takes. */
@Entity
@Table(name = "run")
public class RunRow extends PanacheEntityBase {
    /** A table, and the job that has it locked. */
    public record TableLock(String job, String name) {
        @Override
        public String toString() {
            return name + " is locked by the job " + job;
        }
    }

    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    public long id;

    public String job;
    private String state;
    public String identity;
    private String options;
    public boolean served;
    public boolean cancelling;
    public String[] writes;
    public String[] locks;
    public long rows;
    public long expected;
    public @Nullable String activity;
    public @Nullable String hold;
    public @Nullable String failure;
    public Instant started;
    public Instant resumed;
    public @Nullable Instant finished;

    public static RunRow get(long id) {
        return findById(id);
    }

    /** Starts the job's next run. */
    public static RunRow start(JobRow job, String identity, Options options, Work work, List<Unit> units) {
        // A schedule of seconds would bury the history under runs that found nothing to do.
        job.latestRun()
                .filter(last -> last.state() == State.DONE
                        && last.rows == 0
                        && last.started.isAfter(Instant.now().minusSeconds(60)))
                .ifPresent(RunRow::delete);
        RunRow run = new RunRow();
        run.job = job.name;
        run.state = State.NEW.toString();
        run.identity = identity;
        run.options = Json.write(Options.NONE);
        run.started = Instant.now();
        run.resume(options, work);
        run.persist();
        job.run = run.id;
        UnitRow.open(run, units);
        job.prune();
        return run;
    }

    /** The oldest lock on one of these tables that another job took before the given run. */
    public static Optional<TableLock> lockOn(Collection<String> tables, String job, long beforeRun) {
        return tables.isEmpty()
                ? Optional.empty()
                : Sql.records(TableLock.class, """
                SELECT job, name FROM tidemark.run, unnest(locks) name
                WHERE finished IS NULL AND job <> ?1 AND id < ?2 AND name = ANY (?3) ORDER BY id LIMIT 1
                """, job, beforeRun, tables.toArray(String[]::new)).stream()
                        .findFirst();
    }

    public static List<RunRow> unfinished() {
        return list("finished is null");
    }

    public State state() {
        return State.valueOf(state.toUpperCase(Locale.ROOT));
    }

    public Options options() {
        return Json.read(options, Options.class);
    }

    /** Whether steps may be taken. */
    public boolean isLive() {
        return state() == State.RUNNING && !cancelling;
    }

    public void resume(Options more, Work work) {
        options = Json.write(options().with(more));
        writes = work.writes().toArray(String[]::new);
        locks = work.locks().toArray(String[]::new);
        become(State.RUNNING);
    }

    /** Every change of state goes through here. */
    public void become(State next) {
        if (next == state()) {
            return;
        }
        if (!state().successors().contains(next)) {
            throw new IllegalStateException("run " + id + " of " + job + " cannot go from " + state + " to " + next);
        }
        state = next.toString();
        hold = null;
        if (next == State.RUNNING) {
            failure = null;
            resumed = Instant.now();
        } else if (next.isFinished() && finished == null) {
            finished = Instant.now();
        }
    }

    /** Fails the run, unless it has ended otherwise meanwhile. */
    public void fail(String cause) {
        if (state().successors().contains(State.FAILED)) {
            become(State.FAILED);
            failure = cause;
        }
    }

    /** Ends the run if it has no units left. */
    public void finishIfComplete(JobRow owner) {
        if (state().successors().contains(State.DONE) && !cancelling && !UnitRow.anyOpen(id)) {
            become(owner.rejects > 0 ? State.INCOMPLETE : State.DONE);
            if (owner.rejects == 0) {
                owner.lastSuccess = Instant.now();
            }
        }
    }
}

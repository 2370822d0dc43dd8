package io.tidemark.run.engine;

import com.google.common.collect.Iterables;
import com.google.common.hash.Hashing;
import io.tidemark.base.Refusal;
import io.tidemark.base.Store;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Job;
import io.tidemark.run.Job.Lifetime;
import io.tidemark.run.Options;
import io.tidemark.run.State;
import io.tidemark.run.Unit;
import io.tidemark.run.Work;
import io.tidemark.run.engine.Call.Caller;
import io.tidemark.run.ledger.JobRow;
import io.tidemark.run.ledger.Ledger;
import io.tidemark.run.ledger.Rejects;
import io.tidemark.run.ledger.RunRow;
import jakarta.inject.Singleton;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jboss.logging.Logger;

/** Decides whether a call starts a run, resumes one or has nothing to do, and works on the run. */
@Singleton
public class Runner {
    private static final Logger LOG = Logger.getLogger(Runner.class);

    /** A run that this process is ready to work on. */
    record Begun(long run, Work work) {}

    /** The job and its latest run at one moment. */
    private record Standing(boolean paused, boolean wanted, Optional<RunRow> latest) {
        static final Standing NEW = new Standing(false, false, Optional.empty());

        static Standing of(JobRow job) {
            return new Standing(job.paused, job.wanted, job.latestRun());
        }

        Optional<RunRow> unfinished() {
            return latest.filter(run -> !run.state().isFinished());
        }

        /** Equal for two readings between which nothing happened that bears on a start. */
        List<Object> mark() {
            return latest.map(run -> List.<Object>of(paused, run.id, run.state(), run.cancelling))
                    .orElse(List.of(paused));
        }
    }

    private final Engine engine;
    private final Ledger ledger;
    private final Jobs jobs;
    private final Control control;
    private final RedisStore redis;

    Runner(Ledger ledger, Leases leases, Claims claims, Threads threads, Jobs jobs, Control control, RedisStore redis) {
        this.engine = new Engine(ledger, leases, claims, threads, new FollowUps(this, jobs, ledger, threads));
        this.ledger = ledger;
        this.jobs = jobs;
        this.control = control;
        this.redis = redis;
    }

    /** Has the job's stores connect side by side, and does not wait. Whoever uses one reports what is wrong with it. */
    public void connect(Job job) {
        if (job.definition().enabled()) {
            for (Store store : Iterables.concat(job.stores(), List.of(redis))) {
                var _ = engine.threads().start(store::ping);
            }
        }
    }

    /** Runs or resumes the job until it ends or the call stops. Throws what refused or failed it in this process. */
    public void run(Job job, Call call) {
        begin(job, call).ifPresent(begun -> work(job, begun, call));
    }

    void work(Job job, Begun begun, Call call) {
        try (Work work = begun.work()) {
            new Shift(engine, job, work, begun.run(), call).work();
        }
        pursueLaunches(job, call);
    }

    void pursueLaunches(Job job, Call call) {
        engine.followUps().pursue(job.definition().name(), call);
    }

    /** Empty if there is nothing to do. All checks come before the first write, so a refusal changes nothing. */
    Optional<Begun> begin(Job job, Call call) {
        refuseStrangeOptions(job, call.options());
        String name = job.definition().name();
        while (job.definition().enabled()) {
            Standing standing = standingOf(name);
            if (standing.latest().filter(run -> run.cancelling).isPresent()
                    || (call.again() && standing.unfinished().isPresent())) {
                if (call.again()) {
                    job.open(call.options())
                            .close(); // what is half done is not given up for a definition that cannot run
                }
                control.cancel(name, call);
            } else if (!isCalledFor(job, call, standing)) {
                return Optional.empty();
            } else {
                try {
                    Optional<Begun> begun = tryBegin(job, call, standing);
                    if (begun.isPresent()) {
                        return begun;
                    }
                } catch (Refusal e) {
                    // A process that started meanwhile may have caused it, say by filling the target.
                    if (standingOf(name).mark().equals(standing.mark())) {
                        throw e;
                    }
                }
            }
            if (call.again()
                    && standingOf(name).unfinished().filter(RunRow::isLive).isPresent()) {
                return begin(
                        job,
                        new Call(
                                call.caller(),
                                call.serving(),
                                false,
                                call.options(),
                                call.stop())); // another pod began anew first
            }
        }
        return Optional.empty();
    }

    private boolean isCalledFor(Job job, Call call, Standing standing) {
        State state = standing.latest().map(RunRow::state).orElse(State.NEW);
        boolean once = job.lifetime() == Lifetime.ONCE;
        if (call.again()) {
            return true;
        }
        if (standing.paused()
                || (state == State.PAUSED && call.options().values().isEmpty())) {
            return false;
        }
        if (call.caller() == Caller.SERVICE) {
            return state == State.RUNNING
                    || job.lifetime() == Lifetime.CONTINUOUS
                    || (standing.wanted() && !(once && state.isFinished()));
        }
        if (once && (state == State.DONE || state == State.INCOMPLETE)) {
            LOG.infof(
                    "%s has finished; --again starts it anew", job.definition().name());
            return false;
        }
        return true;
    }

    /** Empty if another process changed the job's standing first. */
    private Optional<Begun> tryBegin(Job job, Call call, Standing seen) {
        String name = job.definition().name();
        String identity = Hashing.sha256()
                .hashString(job.definition().kind() + job.identity(), StandardCharsets.UTF_8)
                .toString();
        Optional<RunRow> unfinished = seen.unfinished();
        if (unfinished.filter(run -> !run.identity.equals(identity)).isPresent()) {
            throw new Refusal("the definition of " + name
                    + " has changed since its unfinished run began; restore it, or start anew with --again");
        }
        Work work =
                job.open(unfinished.map(RunRow::options).orElse(Options.NONE).with(call.options()));
        Optional<Long> run = Optional.empty();
        try {
            if (unfinished.isEmpty() && call.caller() != Caller.JOB) {
                refuseLockedTables(name, work);
            }
            List<Unit> units = unfinished.isPresent() ? List.of() : work.units();
            redis.ping();
            run = ledger.write(
                    name,
                    row -> Standing.of(row).mark().equals(seen.mark())
                            ? Optional.of(record(row, job, call, identity, work, units))
                            : Optional.empty());
            return run.map(id -> new Begun(id, work));
        } finally {
            if (run.isEmpty()) {
                work.close();
            }
        }
    }

    private long record(JobRow row, Job job, Call call, String identity, Work work, List<Unit> units) {
        row.kind = job.definition().kind();
        row.keys = jobs.keysOf(job).orElse(null);
        row.paused = false;
        row.wanted = false;
        row.problem = null;
        RunRow run = Standing.of(row).unfinished().orElse(null);
        if (run != null) {
            run.resume(call.options(), work);
        } else {
            if (job.lifetime() == Lifetime.ONCE) {
                Rejects.clear(row);
            }
            run = RunRow.start(row, identity, call.options(), work, units);
        }
        run.served |= call.serving();
        return run.id;
    }

    private void refuseLockedTables(String job, Work work) {
        ledger.read(() -> RunRow.lockOn(work.locks(), job, Long.MAX_VALUE), Optional.<RunRow.TableLock>empty())
                .ifPresent(lock -> {
                    throw new Refusal(lock + "; let that finish, or cancel it");
                });
    }

    static void refuseStrangeOptions(Job job, Options options) {
        for (String option : options.values().keySet()) {
            if (!job.options().contains(option)
                    && !Objects.equals(option, "force")
                    && !option.equals(FollowUps.CALLER)) {
                throw new Refusal("--" + option.replace('_', '-') + " does not apply to a "
                        + job.definition().kind() + " job");
            }
        }
    }

    private Standing standingOf(String job) {
        return ledger.read(
                () -> JobRow.<JobRow>findByIdOptional(job).map(Standing::of).orElse(Standing.NEW), Standing.NEW);
    }
}

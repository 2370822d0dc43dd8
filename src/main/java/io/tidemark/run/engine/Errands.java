package io.tidemark.run.engine;

import com.google.common.collect.Sets;
import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.base.Fault;
import io.tidemark.base.Json;
import io.tidemark.base.Refusal;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Job;
import io.tidemark.run.LeaseLost;
import io.tidemark.run.Options;
import io.tidemark.run.Report;
import io.tidemark.run.Step;
import io.tidemark.run.Verdict;
import io.tidemark.run.Work;
import io.tidemark.run.ledger.Changes;
import io.tidemark.run.ledger.Ledger;
import io.tidemark.run.ledger.Rejects;
import io.tidemark.run.ledger.RunRow;
import io.tidemark.run.ledger.UnitRow;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.function.Function;
import org.jboss.logging.Logger;

/** What is done for a job outside its runs. Each errand has one owner at a time, and shows in the job's status. */
@Singleton
public class Errands {
    private static final Logger LOG = Logger.getLogger(Errands.class);
    private static final Duration REPORT_EVERY = Duration.ofMillis(500);

    private final Ledger ledger;
    private final Leases leases;
    private final Claims claims;
    private final Threads threads;
    private final RedisStore redis;
    private final Runner runner;

    Errands(Ledger ledger, Leases leases, Claims claims, Threads threads, RedisStore redis, Runner runner) {
        this.runner = runner;
        this.ledger = ledger;
        this.leases = leases;
        this.claims = claims;
        this.threads = threads;
        this.redis = redis;
    }

    public Report dryRun(Job job, Options options) {
        Runner.refuseStrangeOptions(job, options);
        return run(job, "dry run", options, job::dryRun);
    }

    /** With the option {@code repair}, also rewrites what differs. */
    public Verdict verify(Job job, Options options) {
        if (options.has("repair")) {
            refuseLockedTables(job);
        }
        Verdict result = run(job, "verify", options, step -> {
            Verdict verdict = job.verify(step);
            if (step.stopping()) {
                throw Fault.passing("the verification was stopped before its end");
            }
            ledger.update(job.definition().name(), row -> {
                row.verdict = Json.write(verdict);
                row.verified = Instant.now();
            });
            return verdict;
        });
        if (options.has("repair")) {
            runner.pursueLaunches(job, Call.byCommand(false, Options.NONE, threads::isShuttingDown));
        }
        return result;
    }

    /** Tries each open reject once, and returns how many that was. */
    public long retry(Job job) {
        String name = job.definition().name();
        refuseLockedTables(job);
        return run(job, "retry", Options.NONE, step -> {
            long last = ledger.read(() -> Rejects.lastId(name), 0L);
            long tried = 0;
            for (List<Rejects.Stored> page = page(name, 0, last);
                    !page.isEmpty() && !step.stopping();
                    page = page(name, page.getLast().id(), last)) {
                job.retry(step, page.stream().map(Rejects.Stored::reject).toList());
                step.save();
                tried += page.size();
            }
            return tried;
        });
    }

    /** Runs a task with a unit of its own, named {@code phase}. Refuses if a live process is on the same errand. */
    public <T> T run(Job job, String phase, Options options, Function<Step, T> task) {
        CountDownLatch ended = new CountDownLatch(1);
        try (Ownership step = claim(job, phase, options)) {
            var reporter = threads.start(() -> report(step, phase, ended));
            try {
                T result = task.apply(step);
                step.save((row, _) -> row.latestRun()
                        .filter(run -> run.state().isFinished())
                        .ifPresent(run -> run.finishIfComplete(row)));
                return result;
            } finally {
                ended.countDown();
                reporter.join();
            }
        } catch (LeaseLost e) {
            throw Fault.passing(String.valueOf(e.getMessage()));
        }
    }

    private Ownership claim(Job job, String phase, Options options) {
        String name = job.definition().name();
        redis.ping();
        Call call = Call.byCommand(false, options, threads::isShuttingDown);
        while (!call.isStopping()) {
            UnitRow unit = ledger.write(name, row -> {
                row.kind = job.definition().kind();
                return UnitRow.ofErrand(name, "errand: " + phase);
            });
            Optional<Ownership> claimed = claims.tryClaim(unit, _ -> true, call);
            if (claimed.isPresent()) {
                return claimed.get();
            }
            if (leases.isBeingRenewed(unit, call)) {
                throw new Refusal("another process is busy with the " + phase + " of " + name);
            }
        }
        throw Fault.passing("stopped before the " + phase + " of " + name + " began");
    }

    private static void report(Ownership step, String phase, CountDownLatch ended) {
        boolean shown = false;
        boolean over = false;
        while (!over) {
            over = Uninterruptibles.awaitUninterruptibly(ended, REPORT_EVERY);
            String activity = over ? null : Changes.describe(step.progress(phase));
            try {
                if (shown || !over) {
                    shown = true;
                    step.write((row, _) -> {
                        row.errand = activity;
                        row.errandSeen = Instant.now();
                    });
                }
            } catch (Fault | LeaseLost e) {
                LOG.debug("could not report progress", e);
            }
        }
    }

    private List<Rejects.Stored> page(String job, long afterId, long lastId) {
        return ledger.read(() -> Rejects.page(job, afterId, lastId), List.of());
    }

    private void refuseLockedTables(Job job) {
        try (Work work = job.open(Options.NONE)) {
            var tables = Sets.union(work.writes(), work.locks());
            ledger.read(
                            () -> RunRow.lockOn(tables, job.definition().name(), Long.MAX_VALUE),
                            Optional.<RunRow.TableLock>empty())
                    .ifPresent(lock -> {
                        throw new Refusal(lock + "; let that finish, or cancel it");
                    });
        }
    }
}

package io.tidemark.run.engine;

import io.quarkus.scheduler.Scheduled.ConcurrentExecution;
import io.quarkus.scheduler.Scheduler;
import io.smallrye.mutiny.Uni;
import io.tidemark.base.Fault;
import io.tidemark.base.Secrets;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Options;
import io.tidemark.run.Verdict;
import io.tidemark.run.engine.Call.Caller;
import io.tidemark.run.engine.Runner.Begun;
import io.tidemark.run.ledger.JobRow;
import io.tidemark.run.ledger.Ledger;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.jboss.logging.Logger;

/** {@code serve}: fires the schedules, and joins every run that a replica or the API has started. */
@Singleton
public class Service {
    private static final Logger LOG = Logger.getLogger(Service.class);
    private static final Duration STUCK_AFTER = Duration.ofMinutes(1);

    private final Scheduler scheduler;
    private final Jobs jobs;
    private final Runner runner;
    private final Errands errands;
    private final Chores chores;
    private final Ledger ledger;
    private final Threads threads;
    private final Call call;
    private final Set<String> active = ConcurrentHashMap.newKeySet();
    private final Map<String, String> complaints = new ConcurrentHashMap<>();
    private final Map<String, Instant> resting = new ConcurrentHashMap<>();
    private volatile long heartbeat = System.nanoTime();

    Service(
            Scheduler scheduler,
            Jobs jobs,
            Runner runner,
            Errands errands,
            Chores chores,
            Ledger ledger,
            Threads threads) {
        this.scheduler = scheduler;
        this.jobs = jobs;
        this.runner = runner;
        this.errands = errands;
        this.chores = chores;
        this.ledger = ledger;
        this.threads = threads;
        this.call = new Call(Caller.SERVICE, true, false, Options.NONE, threads::isShuttingDown);
    }

    /** Returns after the shutdown signal, once the steps in hand are finished. */
    public void serve() {
        for (Job job :
                jobs.inFile().stream().filter(it -> it.definition().enabled()).toList()) {
            Definition<?> definition = job.definition();
            String name = definition.name();
            definition
                    .schedule()
                    .map(schedule -> Slots.ofRuns(ledger, name, schedule, definition.zone()))
                    .ifPresent(slots -> repeat("schedule of " + name, "1s", slots::isNear, () -> {
                        if (slots.tryTake()) {
                            join(job);
                        }
                    }));
            definition.verify().ifPresent(audit -> {
                Slots slots = Slots.ofVerifications(ledger, name, audit.schedule(), definition.zone());
                repeat("verification of " + name, "1s", slots::isNear, () -> {
                    if (slots.tryTake()) {
                        verify(job, audit);
                    }
                });
            });
        }
        repeat("heartbeat", "1s", () -> true, () -> heartbeat = System.nanoTime());
        repeat("ledger", "1s", () -> true, this::joinRuns);
        repeat("chores", "2s", () -> true, chores::tidy);
        scheduler.resume();
        attempt("ledger", this::joinRuns);
        threads.awaitShutdown();
        scheduler.pause();
        while (!active.isEmpty()) {
            Threads.sleep(Duration.ofMillis(20));
        }
    }

    /** Starts or resumes a run for the API. Returns, or refuses, once the run is recorded; the work goes on behind. */
    public void start(Job job, boolean again, Options options) {
        Call asked = new Call(Caller.OPERATOR, true, again, options, call.stop());
        runner.begin(job, asked).ifPresent(begun -> begun.work().close());
        join(job);
    }

    /** Whether the scheduler, the event loop or the threads have stopped taking work. No store has a part in this. */
    public boolean isStuck() {
        return !threads.isShuttingDown() && System.nanoTime() - heartbeat > STUCK_AFTER.toNanos();
    }

    private void repeat(String name, String interval, BooleanSupplier due, Runnable task) {
        scheduler
                .newJob(name)
                .setInterval(interval)
                .setConcurrentExecution(ConcurrentExecution.SKIP)
                .setAsyncTask(_ -> due.getAsBoolean()
                        ? Uni.createFrom().completionStage(threads.start(() -> attempt(name, task)))
                        : Uni.createFrom().voidItem())
                .schedule();
    }

    private void joinRuns() {
        jobs.inFile().stream()
                .filter(job -> job.lifetime() == Job.Lifetime.CONTINUOUS)
                .forEach(this::join);
        ledger.read(JobRow::calledFor, List.<String>of()).stream()
                .filter(name -> !active.contains(name))
                .forEach(name -> jobs.find(name).ifPresent(this::join));
    }

    private void join(Job job) {
        String name = job.definition().name();
        if (threads.isShuttingDown()
                || resting.getOrDefault(name, Instant.MIN).isAfter(Instant.now())
                || !active.add(name)) {
            return;
        }
        var _ = threads.start(() -> {
                    if (!attempt(name, () -> begin(job).ifPresent(begun -> runner.work(job, begun, call)))) {
                        resting.put(name, Instant.now().plusSeconds(3));
                    }
                })
                .whenComplete((_, _) -> active.remove(name));
    }

    /** What keeps a run from starting is recorded, since no run will show it. */
    private Optional<Begun> begin(Job job) {
        try {
            return runner.begin(job, call);
        } catch (RuntimeException e) {
            ledger.update(job.definition().name(), row -> {
                row.kind = job.definition().kind();
                row.problem = Secrets.describe(e);
                row.wanted &= e instanceof Fault fault && fault.mayPass();
            });
            throw e;
        }
    }

    private void verify(Job job, Definition.Audit audit) {
        Options options = Options.NONE.with("scheduled", "true");
        Verdict verdict = errands.verify(job, audit.repair().orElse(false) ? options.with("repair", "true") : options);
        if (verdict.differing() > 0) {
            LOG.warnf(
                    "%s: verification found %,d differences and repaired %,d",
                    job.definition().name(), verdict.differing(), verdict.repaired());
        }
    }

    /** Nothing may end the service. A failure is logged when it begins or changes, not each time that it repeats. */
    private boolean attempt(String name, Runnable task) {
        try {
            task.run();
            if (complaints.remove(name) != null) {
                LOG.infof("%s: working again", name);
            }
            return true;
        } catch (RuntimeException e) {
            String cause = Secrets.describe(e);
            if (!cause.equals(complaints.put(name, cause))) {
                LOG.errorf("%s: %s", name, cause);
                LOG.debug(name, e);
            }
            return false;
        }
    }
}

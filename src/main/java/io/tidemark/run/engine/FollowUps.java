package io.tidemark.run.engine;

import io.tidemark.base.Fault;
import io.tidemark.base.Json;
import io.tidemark.base.Secrets;
import io.tidemark.run.FollowUp;
import io.tidemark.run.Job;
import io.tidemark.run.Options;
import io.tidemark.run.State;
import io.tidemark.run.engine.Call.Caller;
import io.tidemark.run.ledger.JobRow;
import io.tidemark.run.ledger.Ledger;
import io.tidemark.run.ledger.RunRow;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jboss.logging.Logger;

/** Runs the jobs that other jobs ask for, once per request however often it is repeated after a crash. */
final class FollowUps {
    /** The option that names the request which a run answers. */
    static final String CALLER = "caller";

    private static final Logger LOG = Logger.getLogger(FollowUps.class);
    private static final Duration AFTER_FAILURE = Duration.ofMinutes(1);

    private final Runner runner;
    private final Jobs jobs;
    private final Ledger ledger;
    private final Threads threads;
    private final Set<String> pursued = ConcurrentHashMap.newKeySet();

    FollowUps(Runner runner, Jobs jobs, Ledger ledger, Threads threads) {
        this.runner = runner;
        this.jobs = jobs;
        this.ledger = ledger;
        this.threads = threads;
    }

    static FollowUp signed(FollowUp request, String signature) {
        return new FollowUp(request.name(), request.keys(), request.options().with(CALLER, signature));
    }

    /** Records the requests in the job's row, for {@link #pursue}. */
    static void launch(JobRow job, List<FollowUp> requests, long fence) {
        job.launched = Json.write(Stream.concat(
                        job.launches().stream(),
                        requests.stream().map(next -> signed(next, fence + "@" + Instant.now())))
                .toList());
    }

    /** Returns true once the request's run is finished, and false if the caller stops first. Throws if the run fails. */
    boolean complete(FollowUp request, Call parent) {
        while (!parent.isStopping() && !threads.isShuttingDown()) {
            Optional<RunRow> latest = ledger.read(
                    () -> JobRow.<JobRow>findByIdOptional(request.name()).flatMap(JobRow::latestRun),
                    Optional.<RunRow>empty());
            boolean ours = latest.filter(run ->
                            run.options().get(CALLER).equals(request.options().get(CALLER)))
                    .isPresent();
            State state = latest.map(RunRow::state).orElse(State.NEW);
            if (ours && (state == State.DONE || state == State.INCOMPLETE)) {
                return true;
            }
            // A run that began for another reason may have read its source too early for us, so ours comes after it.
            boolean earlierFirst = !ours && latest.isPresent() && !state.isFinished();
            Job job = earlierFirst ? jobs.get(request.name()) : jobs.adHoc(request.name(), request.keys());
            Call call = new Call(
                    Caller.JOB,
                    parent.serving(),
                    false,
                    ours || earlierFirst ? Options.NONE : request.options(),
                    parent.stop());
            if (ours && state == State.CANCELLED) {
                call = call.with(request.options());
            }
            Call asked = call;
            runner.begin(job, asked)
                    .ifPresentOrElse(
                            begun -> runner.work(job, begun, asked), () -> Threads.sleep(Duration.ofMillis(250)));
        }
        return false;
    }

    /** Sees to the jobs that this one has launched: a command waits for them, and {@code serve} does not. */
    void pursue(String job, Call parent) {
        if (launchesOf(job).isEmpty()) {
            return;
        }
        if (!parent.serving()) {
            completeLaunches(job, parent);
        } else if (pursued.add(job)) {
            var _ = threads.start(() -> {
                try {
                    completeLaunches(job, parent);
                } catch (RuntimeException e) {
                    LOG.errorf("%s: a job that it launched failed: %s", job, Secrets.describe(e));
                    Threads.sleep(e instanceof Fault fault && fault.mayPass() ? Duration.ofSeconds(5) : AFTER_FAILURE);
                } finally {
                    pursued.remove(job);
                }
            });
        }
    }

    private void completeLaunches(String job, Call parent) {
        for (FollowUp request : launchesOf(job)) {
            if (!complete(request, parent)) {
                return;
            }
            ledger.update(
                    job,
                    row -> row.launched = Json.write(row.launches().stream()
                            .filter(other -> !other.equals(request))
                            .toList()));
        }
    }

    private List<FollowUp> launchesOf(String job) {
        return ledger.read(() -> JobRow.<JobRow>findById(job).launches(), List.of());
    }
}

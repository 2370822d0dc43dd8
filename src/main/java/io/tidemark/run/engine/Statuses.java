package io.tidemark.run.engine;

import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.base.Secrets;
import io.tidemark.run.Activity;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.State;
import io.tidemark.run.ledger.Ledger;
import io.tidemark.run.ledger.Overview;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Puts a job's status together from the ledger, its definition and its own gauges. */
@Singleton
public class Statuses {
    private final Ledger ledger;
    private final Jobs jobs;

    Statuses(Ledger ledger, Jobs jobs) {
        this.ledger = ledger;
        this.jobs = jobs;
    }

    /** The job file's jobs, then those that commands defined. With no job file, all that the ledger knows. */
    public List<Status> all() {
        return all(Job::gauges);
    }

    /** With gauges that the caller has at hand. */
    public List<Status> all(Function<Job, Map<String, Number>> gauges) {
        Map<String, Overview> recorded = new LinkedHashMap<>();
        ledger.read(Overview::all, List.<Overview>of()).forEach(overview -> recorded.put(overview.job(), overview));
        List<Status> all = new ArrayList<>();
        for (Job job : jobs.inFile()) {
            all.add(describe(
                    Objects.requireNonNullElseGet(
                            recorded.remove(job.definition().name()), () -> unknown(job)),
                    Optional.of(job),
                    gauges));
        }
        recorded.values().stream()
                .filter(overview -> overview.adHoc() || !jobs.hasFile())
                .forEach(overview -> all.add(describe(overview, Optional.empty(), gauges)));
        return all;
    }

    /** Refuses a name that is neither in the job file nor in the ledger. */
    public Status of(String name) {
        Optional<Job> job = jobs.find(name);
        return describe(
                recorded(name).or(() -> job.map(Statuses::unknown)).orElseThrow(() -> jobs.unknown(name)),
                job,
                Job::gauges);
    }

    /** Returns the name, or refuses it as {@link #of} does. */
    public String known(String name) {
        if (jobs.find(name).isEmpty() && recorded(name).isEmpty()) {
            throw jobs.unknown(name);
        }
        return name;
    }

    /** Without gauges, so from the ledger alone. */
    public Status progressOf(Job job) {
        return describe(
                recorded(job.definition().name()).orElseGet(() -> unknown(job)), Optional.of(job), _ -> Map.of());
    }

    private Optional<Overview> recorded(String name) {
        return ledger.read(() -> Overview.of(name), List.<Overview>of()).stream()
                .findFirst();
    }

    private static Overview unknown(Job job) {
        return Overview.unknown(job.definition().name(), job.definition().kind());
    }

    private static Status describe(Overview facts, Optional<Job> job, Function<Job, Map<String, Number>> measure) {
        Optional<Definition<?>> definition = job.map(Job::definition);
        boolean enabled = definition.map(Definition::enabled).orElse(true);
        State state = stateOf(facts, job);
        boolean running = state == State.RUNNING;
        Activity activity = Stream.of(facts.errand(), facts.activity())
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(Activity.of("", ""));
        String hold = running ? facts.hold() : null;
        String message = messageOf(facts, state, enabled)
                .or(() -> Optional.ofNullable(hold))
                .filter(_ -> facts.errand() == null)
                .orElse(activity.message());
        Map<String, Number> gauges = Map.of();
        try {
            gauges = job.filter(Job::isMeasured).map(measure).orElse(gauges);
        } catch (Fault | Refusal e) {
            message =
                    (message.isEmpty() ? "" : message + "; ") + "its live figures are unknown: " + Secrets.describe(e);
        }
        double rate = running ? facts.rate() : 0;
        long rowsLeft = facts.expected() - facts.rows();
        Double fraction = activity.fraction();
        if (facts.errand() == null && (state == State.DONE || state == State.INCOMPLETE)) {
            fraction = 1.0;
        } else if (fraction == null && facts.errand() == null && facts.expected() > 0) {
            fraction = Math.min(0.99, facts.rows() / (double) facts.expected());
        }
        Optional<Instant> nextRun = definition
                .filter(_ -> enabled && state != State.PAUSED)
                .flatMap(it -> it.schedule().map(schedule -> schedule.after(Instant.now(), it.zone())));
        return new Status(
                facts.job(),
                definition.map(Definition::kind).orElse(facts.kind()),
                state,
                activity.phase(),
                facts.rows(),
                facts.rejects(),
                message,
                enabled,
                running || facts.errand() != null,
                hold,
                facts.expected(),
                fraction,
                rate,
                rate > 0 && rowsLeft > 0 ? Long.valueOf(Math.round(rowsLeft / rate)) : null,
                facts.owners(),
                facts.run(),
                facts.started(),
                facts.finished(),
                facts.lastSuccess(),
                definition.flatMap(Definition::schedule).map(Object::toString).orElse(null),
                nextRun.orElse(null),
                facts.verdict(),
                facts.verified(),
                facts.totalRows(),
                facts.holds(),
                facts.lockLosses(),
                activity.detail(),
                gauges);
    }

    private static State stateOf(Overview facts, Optional<Job> job) {
        boolean overForGood = facts.state().isFinished()
                && job.map(it -> it.lifetime() == Job.Lifetime.ONCE).orElse(facts.adHoc());
        if (facts.paused() && !overForGood) {
            return State.PAUSED;
        }
        return facts.problem() == null ? facts.state() : State.FAILED;
    }

    private static Optional<String> messageOf(Overview facts, State state, boolean enabled) {
        if (!enabled) {
            return Optional.of("disabled in the job file");
        }
        if (facts.cancelling()) {
            return Optional.of("asked to cancel; rolling back");
        }
        return switch (state) {
            case FAILED -> Optional.ofNullable(facts.problem()).or(() -> Optional.ofNullable(facts.failure()));
            case PAUSED ->
                Optional.of(
                                facts.owners() > 0
                                        ? "asked to pause; finishing the step in hand"
                                        : "paused; go on with: tidemark resume " + facts.job())
                        .filter(_ -> facts.paused());
            case INCOMPLETE ->
                Optional.of("%,d set aside; see: tidemark rejects %s".formatted(facts.rejects(), facts.job()));
            case NEW, RUNNING, DONE, CANCELLED -> Optional.empty();
        };
    }
}

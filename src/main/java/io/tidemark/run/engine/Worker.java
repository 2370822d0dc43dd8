package io.tidemark.run.engine;

import io.tidemark.base.Durations;
import io.tidemark.base.Fault;
import io.tidemark.base.Secrets;
import io.tidemark.run.Activity;
import io.tidemark.run.FollowUp;
import io.tidemark.run.LeaseLost;
import io.tidemark.run.Options;
import io.tidemark.run.Outcome;
import io.tidemark.run.State;
import io.tidemark.run.Work;
import io.tidemark.run.ledger.JobRow;
import io.tidemark.run.ledger.RunRow;
import io.tidemark.run.ledger.UnitRow;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.BiConsumer;
import org.jboss.logging.Logger;

/** Takes steps on one unit and stores their outcomes, until the unit is done, held, lost or asked to stop. */
final class Worker {
    private static final Logger LOG = Logger.getLogger(Worker.class);

    private final Shift shift;
    private final Work work;
    private final Ownership step;

    Worker(Shift shift, Work work, Ownership step) {
        this.shift = shift;
        this.work = work;
        this.step = step;
    }

    void run() {
        try (step) {
            try {
                takeSteps();
            } catch (LeaseLost e) {
                LOG.warnf("%s: %s", shift.job(), e.getMessage());
            } catch (RuntimeException | Error e) {
                answer(e);
            } finally {
                work.released(step.unit());
            }
        }
    }

    private void takeSteps() {
        // Looked at again now that the claim is visible, so that a job which locks the table cannot miss us.
        boolean more = !shift.isLockedOut();
        while (more) {
            Options given = step.options();
            more = shift.take(step).filter(outcome -> store(outcome, given)).isPresent();
            shift.succeeded(step.unit());
        }
    }

    /** Returns whether to keep the unit for another step. */
    private boolean store(Outcome outcome, Options given) {
        return switch (outcome) {
            case Outcome.More _ -> step.isIdle() || goOn((_, _) -> {});
            case Outcome.Done _ ->
                letGo((job, unit) -> {
                    RunRow run = RunRow.get(step.run());
                    // Another process has added to the request, and left the run to us: the step is taken again.
                    if (!run.options().equals(given)) {
                        throw Fault.passing("the run was given new options");
                    }
                    unit.done = true;
                    run.finishIfComplete(job);
                });
            case Outcome.Hold(String reason, Duration pause) ->
                letGo((job, unit) ->
                        unit.hold(job, Secrets.hide(reason), Instant.now().plus(pause)));
            case Outcome.Park(String message) -> {
                Activity last = step.progress("parked");
                step.report(new Activity(last.phase(), message, null, last.detail()));
                yield letGo(
                        (job, _) -> job.latestRun().filter(RunRow::isLive).ifPresent(run -> run.become(State.PAUSED)));
            }
            case Outcome.Await(List<FollowUp> jobs) -> await(jobs);
        };
    }

    private boolean await(List<FollowUp> jobs) {
        step.write((job, unit) -> {
            unit.awaiting = true;
            unit.hold(
                    job,
                    "waiting for "
                            + String.join(
                                    ", ", jobs.stream().map(FollowUp::name).toList()),
                    Instant.now());
        });
        return shift.await(jobs) && letGo((_, _) -> {});
    }

    private boolean goOn(BiConsumer<JobRow, UnitRow> change) {
        boolean addsUnits = step.staged().hasUnits();
        boolean rejects = step.staged().hasRejects();
        step.save((job, unit) -> {
            if (rejects && job.rejects > work.maxRejects()) {
                RunRow.get(step.run())
                        .fail("%,d rejects are open, over max_rejects (%,d); see: tidemark rejects %s"
                                .formatted(job.rejects, work.maxRejects(), job.name));
                shift.halt();
            }
            unit.hold = null;
            change.accept(job, unit);
            unit.heldUntil = unit.hold == null ? null : unit.heldUntil;
        });
        if (addsUnits) {
            shift.wake();
        }
        return true;
    }

    private boolean letGo(BiConsumer<JobRow, UnitRow> change) {
        goOn((job, unit) -> {
            unit.owner = null;
            change.accept(job, unit);
        });
        return false;
    }

    /** A fault that may pass holds the unit for a while; anything else fails the run. */
    private void answer(Throwable failure) {
        String cause = Secrets.describe(failure);
        Duration pause = shift.pauseAfter(step.unit(), failure).orElse(null);
        try {
            if (pause == null) {
                step.write((_, _) -> RunRow.get(step.run()).fail(cause));
                shift.failed(failure);
            } else {
                LOG.warnf("%s: %s; trying again in %s", shift.job(), cause, Durations.format(pause));
                step.write((job, unit) -> unit.hold(
                        job, "trying again after: " + cause, Instant.now().plus(pause)));
            }
        } catch (LeaseLost e) {
            LOG.warnf("%s: %s, which may be why: %s", shift.job(), e.getMessage(), cause);
        } catch (Fault ledgerAway) {
            if (pause == null) {
                shift.failed(failure);
            }
        }
    }
}

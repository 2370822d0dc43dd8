package io.tidemark.run.engine;

import io.tidemark.base.Fault;
import io.tidemark.run.Job;
import io.tidemark.run.LeaseLost;
import io.tidemark.run.Notes;
import io.tidemark.run.Options;
import io.tidemark.run.State;
import io.tidemark.run.ledger.JobRow;
import io.tidemark.run.ledger.Ledger;
import io.tidemark.run.ledger.NoteTable;
import io.tidemark.run.ledger.Rejects;
import io.tidemark.run.ledger.RunRow;
import io.tidemark.run.ledger.UnitRow;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** What an operator does to a job from any process. It goes through the ledger, which every worker watches. */
@Singleton
public class Control {
    private final Ledger ledger;
    private final Jobs jobs;
    private final Claims claims;
    private final Statuses statuses;
    private final Threads threads;

    Control(Ledger ledger, Jobs jobs, Claims claims, Statuses statuses, Threads threads) {
        this.ledger = ledger;
        this.jobs = jobs;
        this.claims = claims;
        this.statuses = statuses;
        this.threads = threads;
    }

    /** Stops the run after its steps in hand, and keeps the schedule from starting another. */
    public void pause(String job) {
        ledger.update(statuses.known(job), row -> {
            row.paused = true;
            row.latestRun().filter(RunRow::isLive).ifPresent(run -> run.become(State.PAUSED));
        });
    }

    /** Lets a paused or failed run go on: at once if {@code serve} had it, otherwise with the next {@code run}. */
    public void resume(String job) {
        ledger.update(statuses.known(job), row -> {
            row.paused = false;
            row.latestRun().filter(run -> !run.state().isFinished()).ifPresent(run -> run.become(State.RUNNING));
        });
    }

    public List<Rejects.Listed> rejects(String job, int limit) {
        String name = statuses.known(job);
        return ledger.read(() -> Rejects.list(name, limit), List.of());
    }

    /** Closes the open rejects without delivering them, and returns their number. */
    public int waive(String job) {
        return ledger.write(statuses.known(job), row -> {
            int waived = Rejects.waive(row);
            row.latestRun().filter(run -> run.state().isFinished()).ifPresent(run -> run.finishIfComplete(row));
            return waived;
        });
    }

    /** Rolls back the unfinished run, if there is one. If this process dies meanwhile, the next to touch the job goes on. */
    public void cancel(String job) {
        cancel(job, Call.byCommand(false, Options.NONE, () -> false));
    }

    void cancel(String name, Call call) {
        Job job = jobs.get(name);
        RunRow run = ledger.write(
                        name,
                        row -> row.latestRun().filter(Control::canBeCancelled).map(latest -> {
                            latest.cancelling = true;
                            return latest;
                        }))
                .orElse(null);
        if (run == null) {
            return;
        }
        ledger.read(RunRow::unfinished, List.<RunRow>of()).stream()
                .filter(other -> other.options().get(FollowUps.CALLER).equals(Optional.of(String.valueOf(run.id))))
                .forEach(followUp -> cancel(followUp.job, call));
        // A rollback is seen through even when the process is asked to stop.
        Call toTheEnd = Call.byCommand(false, run.options(), () -> false);
        while (!rollBack(job, run.id, toTheEnd)) {
            if (threads.isShuttingDown()) {
                throw Fault.passing("stopped before " + name + " was rolled back; cancel it again");
            }
            Threads.sleep(Duration.ofMillis(100));
        }
    }

    /** Returns false if it has to be tried again, because a unit still has an owner. */
    private boolean rollBack(Job job, long run, Call call) {
        String name = job.definition().name();
        try {
            for (UnitRow unit : ledger.read(() -> UnitRow.begun(run), List.<UnitRow>of())) {
                try (Ownership step =
                        claims.tryClaim(unit, latest -> latest.cancelling, call).orElse(null)) {
                    if (step == null) {
                        return false;
                    }
                    job.rollBack(step);
                    step.save((_, row) -> row.done = true);
                }
            }
            try (Ownership step = claims.tryClaim(
                            ledger.write(name, _ -> UnitRow.ofErrand(name, "errand: cancel")), _ -> true, call)
                    .orElse(null)) {
                if (step != null && ledger.read(() -> RunRow.get(run).cancelling, false)) {
                    job.cancelled(step);
                    step.save((row, _) -> markCancelled(row, RunRow.get(run)));
                }
                return step != null;
            }
        } catch (LeaseLost e) {
            return false;
        }
    }

    private static boolean canBeCancelled(RunRow run) {
        return !run.state().isFinished()
                || run.cancelling
                || !NoteTable.find(run.job, Notes.BACKFILL_IN_PROGRESS).isEmpty();
    }

    private static void markCancelled(JobRow job, RunRow run) {
        run.become(State.CANCELLED);
        run.cancelling = false;
        job.wanted = false;
        // A paused schedule stays paused; a job that runs once has nothing left to pause.
        job.paused &= job.runSlot != null;
    }
}

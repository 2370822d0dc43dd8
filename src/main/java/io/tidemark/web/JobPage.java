package io.tidemark.web;

import io.tidemark.run.Job.Lifetime;
import io.tidemark.run.State;
import io.tidemark.run.engine.Background;
import io.tidemark.run.engine.Status;
import io.tidemark.run.ledger.Past;
import io.tidemark.run.ledger.Rejects;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** All that the dashboard shows of one job. Its buttons keep their places, so none changes under the pointer. */
public record JobPage(
        JobView job,
        Lifetime lifetime,
        Chart chart,
        List<Tile> tiles,
        List<Past.Run> runs,
        List<Rejects.Listed> rejects,
        Background.@Nullable Failure lastFailure) {

    public Status status() {
        return job.status();
    }

    public Action start() {
        return isOver() && status().state() != State.CANCELLED ? Action.RUN_AGAIN : Action.RUN;
    }

    /** A run that a command left off is running, but waits for somebody to take it up. */
    public boolean cannotStart() {
        boolean served = !runs.isEmpty() && runs.getFirst().served();
        return !status().enabled() || status().state() == State.PAUSED || (status().state() == State.RUNNING && served);
    }

    public Action pauseOrResume() {
        return status().state() == State.PAUSED ? Action.RESUME : Action.PAUSE;
    }

    public boolean isOver() {
        return lifetime == Lifetime.ONCE && status().state().isFinished();
    }

    /** Whether the job has a target to verify. One that runs for ever sends its rows away. */
    public boolean hasTarget() {
        return lifetime != Lifetime.CONTINUOUS;
    }

    /** A failure is old news once a verify has ended since. */
    public Background.@Nullable Failure failure() {
        Instant verified = status().verified();
        return lastFailure != null && verified != null && verified.isAfter(lastFailure.failed()) ? null : lastFailure;
    }

    /** What the menu offers. */
    public List<Action> rareActions() {
        if (status().kind().equals("rebuild")) {
            return List.of(
                    Action.REHEARSE,
                    Action.RUN_FORCED,
                    Action.REPAIR,
                    Action.REPAIR_FORCED,
                    Action.REVERT,
                    Action.CANCEL);
        }
        return hasTarget()
                ? List.of(Action.REPAIR, Action.REPAIR_FORCED, Action.RUN_FORCED, Action.RUN_AGAIN, Action.CANCEL)
                : List.of(Action.CANCEL);
    }

    public List<Steps.Step> steps() {
        return Steps.of(status());
    }

    public List<Endpoint> endpoints() {
        return Endpoint.of(status());
    }

    public int units() {
        return tiles.stream().mapToInt(tile -> tile.units().units()).sum();
    }

    public int unitsDone() {
        return tiles.stream().mapToInt(tile -> tile.units().done()).sum();
    }
}

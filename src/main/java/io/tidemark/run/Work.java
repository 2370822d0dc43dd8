package io.tidemark.run;

import java.util.List;
import java.util.Set;

/** One process's part in a run: the units that a run starts with, and one step on a unit. */
public interface Work extends AutoCloseable {
    /**
     * The first units of a new run; steps may add more. Called only when a run starts, so this is the place to refuse
     * what is wrong only before the first write. Changes nothing.
     */
    List<Unit> units();

    /**
     * Does a bounded piece of a unit: about half a second of work, or longer while watching {@link Step#stopping}.
     *
     * <p>The process may die at any point, and a passing {@code Fault} is retried: either way the next step sees the
     * cursor that was last saved. What the failed step had staged since is discarded.
     */
    Outcome step(Step step);

    /** How many units this process works on at once. */
    default int parallelism() {
        return 1;
    }

    /**
     * How many more it owns, so that the next step need not wait for a claim. Other processes cannot take those, so
     * this is for runs of many units.
     */
    default int unitsInReserve() {
        return 0;
    }

    /** The run fails once it has more open rejects than this. */
    default long maxRejects() {
        return 1_000;
    }

    /** The tables that the run writes, in any one spelling per table. It holds while another job has one locked. */
    default Set<String> writes() {
        return Set.of();
    }

    /**
     * The tables that the run locks against other jobs until it is done or cancelled. Its steps begin once those
     * jobs' steps have ended.
     */
    default Set<String> locks() {
        return Set.of();
    }

    /** This process no longer owns the unit, for whatever reason: drop what is held in memory for it. */
    default void released(String unit) {}

    @Override
    default void close() {}
}

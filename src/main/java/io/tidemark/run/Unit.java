package io.tidemark.run;

import org.jspecify.annotations.Nullable;

/**
 * A piece of a run with one owner at a time. Units are taken in the order in which they were added.
 *
 * @param name unique within the job; adding a unit that the run already has does nothing
 * @param stage a unit starts only when all units of lower stages are done
 * @param cursor what its first step sees; stored as JSON
 * @param lasting the unit keeps the cursor that the job's previous run left, so {@code cursor} counts only at first
 */
public record Unit(String name, int stage, @Nullable Object cursor, boolean lasting) {
    public static Unit named(String name) {
        return new Unit(name, 0, null, false);
    }

    public Unit inStage(int number) {
        return new Unit(name, number, cursor, lasting);
    }

    public Unit from(Object start) {
        return new Unit(name, stage, start, lasting);
    }

    public Unit acrossRuns() {
        return new Unit(name, stage, cursor, true);
    }
}

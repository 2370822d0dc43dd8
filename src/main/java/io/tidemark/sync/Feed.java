package io.tidemark.sync;

import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/** Tells which keys of the source may have changed. It may name a key too often, and never too seldom. */
interface Feed {
    /** Counting stops here, so that it stays quick. */
    long MOST_COUNTED = 1_000_000;

    /** The pass that covers every change committed by now, and not covered by one that was completed. */
    Pass begin(Step step);

    Walk walk(Pass pass);

    /** Changes that should not wait for a long pass to reach them. Any that this misses, a pass finds. */
    Changes fresh(Pass pass, int most);

    /** These changes are in the target. Returns whether that took any of them out of the feed. */
    boolean acknowledge(Step step, Changes changes, SecondLook.Look look);

    /** Delivers changes that may have hidden behind acknowledged ones. Empty, or what the step should return. */
    default Optional<Outcome> lookAgain(Step step, SecondLook.Look look) {
        return Optional.empty();
    }

    /** Every change of the pass is in the target. */
    void complete(Step step, Pass pass);

    /** The target was created anew. */
    void restart(Step step);

    long backlog();

    /** For a plan. */
    String describe();

    List<String> sql();

    List<String> risks();

    /** The places of those keys of the source that the feed was never meant to name. */
    default BitSet unwanted(List<List<String>> keys) {
        return new BitSet();
    }

    /** As {@code Source.refuseUnwanted}. */
    default void refuseUnwanted() {}
}

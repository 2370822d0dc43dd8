package io.tidemark.rebuild;

import io.tidemark.rebuild.Design.Change;
import io.tidemark.rebuild.Fill.Position;
import java.util.List;
import java.util.Optional;

/**
 * A rebuild's cursor.
 *
 * @param failures of the cut, in a row
 * @param swapped the server's time just before the swap
 */
record Progress(
        Phase phase, Request request, int failures, Attempt attempt, Position position, Review review, long swapped) {
    enum Purpose {
        REBUILD,
        REVERT,
        /** Puts right what an insert that was split by the swap left wrong. */
        MEND
    }

    /**
     * @param partitions those to rebuild; empty for all
     * @param baseline to restore instead, if it can be brought up to date
     * @param spared by the rebuild that is being mended
     */
    record Request(
            Purpose purpose, Change change, List<String> partitions, Optional<Baseline> baseline, List<String> spared) {
        static final Request WHOLE = new Request(Purpose.REBUILD, Change.NONE, List.of(), Optional.empty(), List.of());

        Request with(Change other) {
            return new Request(purpose, other, partitions, baseline, spared);
        }
    }

    static Progress start(Request request, int failures) {
        return new Progress(
                Phase.CUT, request, failures, Attempt.NONE, Position.first(Slicer.NONE, false, 0), Review.NONE, 0);
    }

    /** After the view or its tables have changed, which a mend's baseline may no longer fit. */
    Progress anew() {
        return start(
                request.purpose() == Purpose.MEND
                        ? new Request(
                                Purpose.MEND, Change.NONE, request.partitions(), Optional.empty(), request.spared())
                        : request,
                0);
    }

    Progress in(Phase next) {
        return new Progress(next, request, failures, attempt, position, review, swapped);
    }

    Progress filling(Attempt cut, Position reached) {
        return new Progress(reached.finished() ? Phase.REVIEW : Phase.FILL, request, 0, cut, reached, review, swapped);
    }

    Progress reviewed(Review result) {
        return new Progress(Phase.ASSEMBLE, request, failures, attempt, position, result, swapped);
    }

    Progress swapping(long before) {
        return new Progress(Phase.SWAP, request, failures, attempt, position, review, before);
    }

    /** Whether all that was done so far can be dropped without a trace. */
    boolean isBeforeSwap() {
        return phase.compareTo(Phase.SWAP) < 0;
    }
}

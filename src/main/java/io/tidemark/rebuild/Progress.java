package io.tidemark.rebuild;

import io.tidemark.rebuild.Design.Change;
import io.tidemark.rebuild.Fill.Position;
import java.util.List;

/**
 * A rebuild's cursor.
 *
 * @param failures of the cut, in a row
 */
record Progress(
        Phase phase, Request request, int failures, Attempt attempt, Position position, Review review, Mark mark) {
    enum Purpose {
        REBUILD,
        REVERT,
        /** Puts right what an insert that was split by the swap left wrong. */
        MEND
    }

    /** @param partitions those to rebuild; empty for all */
    record Request(Purpose purpose, Change change, List<String> partitions) {
        static final Request WHOLE = new Request(Purpose.REBUILD, Change.NONE, List.of());
    }

    /** The server's time and the source's last block, just before the swap. */
    record Mark(long time, long lastBlock) {}

    static Progress start(Request request, int failures) {
        return new Progress(
                Phase.CUT,
                request,
                failures,
                Attempt.NONE,
                Position.first(Slicer.NONE, false),
                Review.NONE,
                new Mark(0, 0));
    }

    Progress in(Phase next) {
        return new Progress(next, request, failures, attempt, position, review, mark);
    }

    Progress filling(Attempt cut, Position reached) {
        return new Progress(reached.finished() ? Phase.REVIEW : Phase.FILL, request, 0, cut, reached, review, mark);
    }

    Progress reviewed(Review result) {
        return new Progress(Phase.ASSEMBLE, request, failures, attempt, position, result, mark);
    }

    Progress swapping(Mark before) {
        return new Progress(Phase.SWAP, request, failures, attempt, position, review, before);
    }

    /** Whether all that was done so far can be dropped without a trace. */
    boolean isBeforeSwap() {
        return phase.compareTo(Phase.SWAP) < 0;
    }
}

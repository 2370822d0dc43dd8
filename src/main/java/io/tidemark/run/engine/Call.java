package io.tidemark.run.engine;

import io.tidemark.run.Options;
import java.util.function.BooleanSupplier;

/**
 * Who wants a job worked on, and how.
 *
 * @param again start anew, even if the job is finished or half done
 * @param stop true once this process should take no further step
 */
public record Call(Caller caller, boolean serving, boolean again, Options options, BooleanSupplier stop) {
    public enum Caller {
        /** A command, or a request to the API. */
        OPERATOR,
        /** {@code serve}, for a slot that has come or a run that is under way. */
        SERVICE,
        /** Another job, which waits its turn rather than being turned away. */
        JOB
    }

    public static Call byCommand(boolean again, Options options, BooleanSupplier stop) {
        return new Call(Caller.OPERATOR, false, again, options, stop);
    }

    Call with(Options other) {
        return new Call(caller, serving, again, other, stop);
    }

    Call stoppingAlsoOn(BooleanSupplier reason) {
        return new Call(caller, serving, again, options, () -> stop.getAsBoolean() || reason.getAsBoolean());
    }

    boolean isStopping() {
        return stop.getAsBoolean();
    }
}

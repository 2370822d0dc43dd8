package io.tidemark.run;

/** The unit has another owner now, or its run was cancelled. Let it propagate, and change nothing more. */
public final class LeaseLost extends RuntimeException {
    public LeaseLost(String unit) {
        super("lost the lease on " + unit);
    }
}

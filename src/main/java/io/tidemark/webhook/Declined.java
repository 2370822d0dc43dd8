package io.tidemark.webhook;

/** A request to queue events that was turned down. None of it is stored. */
public final class Declined extends RuntimeException {
    public enum Reason {
        MALFORMED,
        TOO_LARGE,
        /** Its idempotency key came with other events before. */
        KEY_REUSED,
        /** The backlog is at its cap. */
        FULL
    }

    private final Reason reason;

    Declined(Reason reason, String message) {
        super(message);
        this.reason = reason;
    }

    public Reason reason() {
        return reason;
    }
}

package io.tidemark.base;

import org.jspecify.annotations.Nullable;

/** A failure whose message is fit to show an operator. Exit code 1. */
public final class Fault extends RuntimeException {
    public enum Nature {
        /** Trying again would fail again. */
        LASTING,
        /** May pass: a lost connection, a deadlock, a server under pressure. The statement may have taken effect. */
        PASSING,
        /** Passing, and likely to succeed with less work at once: a statement ran out of time or memory. */
        TOO_BIG,
        /** The store refused the login or a privilege. Exit code 2. */
        DENIED
    }

    private final Nature nature;
    private final String code;

    public Fault(Nature nature, String code, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.nature = nature;
        this.code = code;
    }

    public static Fault lasting(String message) {
        return new Fault(Nature.LASTING, "", message, null);
    }

    public static Fault passing(String message) {
        return new Fault(Nature.PASSING, "", message, null);
    }

    public Nature nature() {
        return nature;
    }

    public boolean mayPass() {
        return nature == Nature.PASSING || nature == Nature.TOO_BIG;
    }

    /** The store's own code (an SQLSTATE, a ClickHouse error number), or empty. */
    public String code() {
        return code;
    }
}

package io.tidemark.run;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;

/** The state of a run. */
public enum State {
    NEW,
    RUNNING,
    PAUSED,
    FAILED,
    /** Finished, with rejects open. */
    INCOMPLETE,
    DONE,
    CANCELLED;

    /** The one table of legal changes. */
    public Set<State> successors() {
        return switch (this) {
            case NEW -> EnumSet.of(RUNNING);
            case RUNNING -> EnumSet.of(PAUSED, FAILED, INCOMPLETE, DONE, CANCELLED);
            // The step in hand may fail, or be the last, after the pause was asked for.
            case PAUSED -> EnumSet.of(RUNNING, FAILED, INCOMPLETE, DONE, CANCELLED);
            case FAILED -> EnumSet.of(RUNNING, CANCELLED);
            // Done once its rejects are closed.
            case INCOMPLETE -> EnumSet.of(DONE, CANCELLED);
            // A finished backfill's flag can still be up, and cancel takes it down.
            case DONE -> EnumSet.of(CANCELLED);
            case CANCELLED -> EnumSet.noneOf(State.class);
        };
    }

    public boolean isFinished() {
        return this == INCOMPLETE || this == DONE || this == CANCELLED;
    }

    @JsonValue
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}

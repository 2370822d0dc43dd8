package io.tidemark.cli;

import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.base.Secrets;
import io.tidemark.run.State;
import org.jboss.logging.Logger;

/** The exit codes. */
final class Exit {
    static final int OK = 0;
    static final int FAILED = 1;
    static final int REFUSED = 2;
    static final int DIFFERENT = 3;

    private Exit() {}

    static int of(State state) {
        return state == State.FAILED || state == State.INCOMPLETE ? FAILED : OK;
    }

    /** Prints the cause, and returns the code for it. */
    static int report(Throwable failure) {
        return report("tidemark", failure);
    }

    static int report(String subject, Throwable failure) {
        String line = subject + ": " + Secrets.describe(failure);
        if (Boolean.getBoolean("quarkus.log.console.json.enabled")) {
            Logger.getLogger(Exit.class).error(line);
        } else {
            System.err.println(line);
        }
        if (failure instanceof Refusal || (failure instanceof Fault fault && fault.nature() == Fault.Nature.DENIED)) {
            return REFUSED;
        }
        Logger.getLogger(Exit.class).debug(subject, failure);
        return FAILED;
    }
}

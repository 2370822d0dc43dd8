package io.tidemark.rebuild;

import java.time.Duration;

/** Ends a step early. Its phase is taken again after the pause. */
final class Pause extends RuntimeException {
    final Duration length;

    Pause(String reason, Duration length) {
        super(reason);
        this.length = length;
    }

    static Pause toStop() {
        return new Pause("asked to stop", Duration.ZERO);
    }
}

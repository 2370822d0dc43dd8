package io.tidemark.run;

import java.time.Duration;
import java.util.List;

/** What should follow a step. The runner stores it in one transaction with all that the step staged. */
public sealed interface Outcome {
    Outcome MORE = new More();
    Outcome DONE = new Done();

    /** The unit has more to do. */
    record More() implements Outcome {}

    /** The unit is finished for this run. */
    record Done() implements Outcome {}

    /** The unit has more to do after a pause. Status shows the reason, which should carry its figure. */
    record Hold(String reason, Duration pause) implements Outcome {}

    /** The run becomes {@code paused} until it is resumed, or run again with options. */
    record Park(String message) implements Outcome {}

    /**
     * The runner takes these jobs to their end, in order, and only then stores what the step staged and goes on with
     * the unit. If one fails, so does this run. After a crash the step is taken again and resumes them.
     */
    record Await(List<FollowUp> jobs) implements Outcome {}
}

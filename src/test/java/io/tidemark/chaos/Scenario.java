package io.tidemark.chaos;

import java.util.List;

/** One kind of job in the campaign: its tables, its live writers and its oracle. Its constructor loads the tables. */
interface Scenario {
    /** Its lines of the job file. */
    String jobs();

    /** Each is called over and over, on a thread of its own, while faults are dealt. */
    List<Runnable> writers(Workers workers);

    /** Called until it holds, once writers and faults have stopped. Throws where the target can no longer come right. */
    boolean isRight();
}

package io.tidemark.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.function.Supplier;

/** Runs a job that ends again and again. Each time it says done, the oracle must agree at once. */
final class Laps {
    private final Estate estate;
    private final String job;
    private final Runnable spoil;
    private final Runnable oracle;
    private String checkedRun = "";
    private boolean spoiled;
    private int finished;

    /** {@code spoil} gives the next run something to do. */
    Laps(Estate estate, String job, Runnable spoil, Runnable oracle) {
        this.estate = estate;
        this.job = job;
        this.spoil = spoil;
        this.oracle = oracle;
    }

    void drive(Workers workers) {
        if (isBetweenRuns()) {
            if (!spoiled) {
                spoil.run();
                spoiled = true;
            }
            workers.post("/api/jobs/" + job + "/run", "{\"again\": true}");
        }
    }

    /** Whether no run is unfinished, and the last has been checked. */
    boolean isBetweenRuns() {
        String latest =
                estate.pg("SELECT id, state FROM tidemark.run WHERE job = '" + job + "' ORDER BY id DESC LIMIT 1");
        if (latest.endsWith("|done") && !latest.equals(checkedRun)) {
            oracle.run();
            checkedRun = latest;
            spoiled = false;
            finished++;
        }
        // A worker that dies as it starts a run anew leaves the one before cancelled, and the request unanswered.
        return latest.equals(checkedRun) || latest.endsWith("|cancelled");
    }

    /** For the end of a round: the oracle speaks again, now that every frozen owner has woken. */
    boolean isRight() {
        boolean over = isBetweenRuns();
        if (over && !spoiled) {
            oracle.run();
        }
        return over;
    }

    static Runnable equal(String what, Supplier<String> target, Supplier<String> source) {
        return () -> assertThat(target.get()).as(what).isEqualTo(source.get());
    }

    @Override
    public String toString() {
        return job + " was exact " + finished + " times";
    }
}

package io.tidemark.run;

import io.tidemark.base.Json;
import io.tidemark.base.Refusal;
import io.tidemark.base.Store;
import java.util.List;
import java.util.Map;

/**
 * A job as its kind understands it. The runner alone locks, records, retries, pauses and reports.
 *
 * <p>Every method may throw a {@code Refusal} or a {@code Fault}, and may be called from several threads at once.
 */
public interface Job {
    enum Lifetime {
        /** A finished run stands until {@code --again}. */
        ONCE,
        /** Every {@code run} and every slot of the schedule starts a run, or resumes an unfinished one. */
        REPEATED,
        /** As repeated, and {@code serve} always keeps a run going. */
        CONTINUOUS
    }

    Definition<?> definition();

    Lifetime lifetime();

    /** Those that a run needs, beyond the ledger and Redis. */
    List<Store> stores();

    /**
     * What must stay the same for an unfinished run to resume. Leave out tuning keys. Only its hash is stored.
     */
    default String identity() {
        return Json.write(definition().spec());
    }

    /** The run options, beyond {@code force}, that this kind understands. Others are refused. */
    default List<String> options() {
        return List.of();
    }

    /** Checks the definition against the live schemas, refusing what {@link #open} would, and changes nothing. */
    Plan plan();

    /**
     * Checks the live schemas and readies this process for steps, changing nothing. Called whenever a process starts
     * or joins a run, so for a frequent schedule it must be quick.
     */
    Work open(Options options);

    /**
     * Undoes an unfinished unit of a cancelled run: ends its statements and drops what it created for itself. The
     * step carries the unit's last cursor. Must be repeatable, and must work when {@link #open} would refuse.
     */
    default void rollBack(Step step) {}

    /** Called once all units of a cancelled run are rolled back, to forget the run's notes. */
    default void cancelled(Step step) {}

    /** {@code run --dry-run}: shows what a run would do, and writes nothing to the target. */
    default Report dryRun(Step step) {
        throw new Refusal("a " + definition().kind() + " job has no dry run; use plan");
    }

    /**
     * Compares target with source. With the option {@code repair}, rewrites what differs. The option {@code scheduled}
     * says that the job's {@code verify} key asks, and not an operator.
     */
    default Verdict verify(Step step) {
        throw new Refusal("a " + definition().kind() + " job has no target to verify");
    }

    /**
     * Tries rejects again. Calls {@link Step#resolve} for each that is now delivered or gone from the source, and
     * {@link Step#reject} for each that still fails.
     */
    default void retry(Step step, List<Reject> rejects) {
        throw new Refusal("a " + definition().kind() + " job has nothing to retry");
    }

    /**
     * Live figures for {@code status} and the metrics that the ledger cannot know, such as a queue's depth. Names are
     * snake_case and end in their unit. Called often, so it must be quick.
     */
    default Map<String, Number> gauges() {
        return Map.of();
    }

    /** Whether to ask for its gauges. A disabled job's stores may be absent, but a queue goes on filling. */
    default boolean isMeasured() {
        return definition().enabled() || lifetime() == Lifetime.CONTINUOUS;
    }
}

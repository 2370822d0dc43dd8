package io.tidemark.run;

import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * An owner's view of its unit during one step, or during an errand (a verify, dry run or retry, which has a unit of
 * its own whose cursor outlives it).
 *
 * <p>Changes are <em>staged</em>, and stored in one transaction when the step returns or calls {@link #save}. The
 * ledger checks the fencing number each time, and {@link LeaseLost} is thrown at an owner that has been replaced.
 * Staging is thread-safe.
 */
public interface Step {
    String unit();

    /** Names this ownership. It is higher than any that the ledger gave out before, for any unit. */
    long fence();

    /** Tells this ledger from others that share a store: 8 hex digits, for names of queries, keys and objects. */
    String installation();

    /** The run's number, unique in the ledger. In an errand, that of the job's latest run, or 0. */
    long run();

    Instant runStarted();

    Options options();

    /** True under {@code serve}. */
    boolean serving();

    /** True once the step should return early: on pause, cancel, SIGTERM, {@code --max-time} or a lost lease. */
    boolean stopping();

    /** The cursor as last staged or stored. */
    <C> Optional<C> cursor(Class<C> type);

    /** Stages the unit's new cursor: a record, stored as JSON. */
    void advance(Object cursor);

    /** Stages progress: rows finished. */
    void count(long rows);

    /** Stages the rows that the whole run is expected to count, for the progress bar. */
    void expect(long rows);

    /** Stages a new unit. Ignored in an errand. */
    void add(Unit unit);

    /** Stages a reject, which replaces an open one with the same key. */
    void reject(Reject reject);

    /** Stages the closing of the open reject with this key, if there is one. */
    void resolve(String key);

    /** Whether the job had open rejects when last looked at, so that resolving keys can be worth the trouble. */
    boolean hasRejects();

    /** The rejects with these keys that were waived. */
    Set<Reject> waived(List<String> keys);

    /** Saves, and with that asks for these jobs. They start once this run or repair ends; only a command waits for them. */
    void launch(List<FollowUp> jobs);

    /** Stages a note of this job. */
    void remember(String name, Object value);

    /** Stages the removal of a note. It may be another job's. */
    void forget(String job, String name);

    Notes notes();

    /** Stages what status shows from now on. */
    void report(Activity activity);

    /** Stores what is staged, and thereby proves that the unit is still ours. Call it before an act that is risky. */
    void save();
}

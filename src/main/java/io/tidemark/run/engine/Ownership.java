package io.tidemark.run.engine;

import io.tidemark.base.Fault;
import io.tidemark.base.Json;
import io.tidemark.run.Activity;
import io.tidemark.run.FollowUp;
import io.tidemark.run.LeaseLost;
import io.tidemark.run.Notes;
import io.tidemark.run.Options;
import io.tidemark.run.Reject;
import io.tidemark.run.Step;
import io.tidemark.run.Unit;
import io.tidemark.run.engine.Leases.Lease;
import io.tidemark.run.ledger.Changes;
import io.tidemark.run.ledger.JobRow;
import io.tidemark.run.ledger.Ledger;
import io.tidemark.run.ledger.Rejects;
import io.tidemark.run.ledger.RunRow;
import io.tidemark.run.ledger.UnitRow;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jboss.logging.Logger;

/** One unit in this process's hands, from its claim to its release. Every write checks the fencing number. */
final class Ownership implements Step, AutoCloseable {
    private static final Logger LOG = Logger.getLogger(Ownership.class);

    private final Ledger ledger;
    private final Notes notes;
    private final Lease lease;
    private final long run;
    private final Instant runStarted;
    private volatile Call call;
    private volatile UnitRow row;
    private volatile long openRejects;
    private Changes staged = new Changes();
    private Optional<Activity> activity = Optional.empty();
    private long counted;
    private long expected;

    Ownership(Ledger ledger, Notes notes, Lease lease, JobRow job, UnitRow row, Call call) {
        this.ledger = ledger;
        this.notes = notes;
        this.lease = lease;
        this.row = row;
        this.call = call;
        this.run = job.run == null ? 0 : job.run;
        this.runStarted = job.latestRun().map(latest -> latest.started).orElseGet(Instant::now);
        this.openRejects = job.rejects;
    }

    /** Stores what is staged, and a further change, in one transaction. */
    synchronized void save(BiConsumer<JobRow, UnitRow> also) {
        Changes changes = staged;
        // If the reply is lost they may be stored all the same, so they are never sent twice.
        staged = new Changes();
        write((job, unit) -> {
            changes.applyTo(job, unit);
            also.accept(job, unit);
        });
    }

    /** A fenced write that leaves the staged changes staged. */
    synchronized void write(BiConsumer<JobRow, UnitRow> change) {
        row = ledger.write(row, job -> {
            UnitRow unit = row.stillOurs();
            change.accept(job, unit);
            openRejects = job.rejects;
            if (unit.run != null) {
                call = call.with(RunRow.get(unit.run).options());
            }
            return unit;
        });
    }

    /** Whether storing would change nothing. */
    synchronized boolean isIdle() {
        return staged.isEmpty() && row.hold == null;
    }

    synchronized Changes staged() {
        return staged;
    }

    /** The last report, with the share of the expected rows that is counted if it gave no fraction of its own. */
    synchronized Activity progress(String phase) {
        Activity last = activity.orElse(Activity.of(phase, ""));
        return last.fraction() != null || expected == 0
                ? last
                : new Activity(last.phase(), last.message(), Math.min(1, counted / (double) expected), last.detail());
    }

    @Override
    public void save() {
        if (lease.isLost()) {
            throw new LeaseLost(unit());
        }
        save((_, _) -> {});
    }

    @Override
    public String unit() {
        return row.name;
    }

    @Override
    public long fence() {
        return row.fence;
    }

    @Override
    public String installation() {
        return ledger.installation();
    }

    @Override
    public long run() {
        return run;
    }

    @Override
    public Instant runStarted() {
        return runStarted;
    }

    @Override
    public Options options() {
        return call.options();
    }

    @Override
    public boolean serving() {
        return call.serving();
    }

    @Override
    public boolean stopping() {
        return call.isStopping() || lease.isLost();
    }

    @Override
    public synchronized <C> Optional<C> cursor(Class<C> type) {
        return staged.cursor().or(() -> Optional.ofNullable(row.cursor)).map(json -> Json.read(json, type));
    }

    @Override
    public synchronized void advance(Object cursor) {
        staged.advance(cursor);
    }

    @Override
    public synchronized void count(long rows) {
        counted += rows;
        staged.count(rows);
    }

    @Override
    public synchronized void expect(long rows) {
        expected = rows;
        staged.expect(rows);
    }

    @Override
    public synchronized void add(Unit unit) {
        staged.add(unit);
    }

    @Override
    public synchronized void reject(Reject reject) {
        staged.reject(reject);
    }

    @Override
    public synchronized void resolve(String key) {
        staged.resolve(key);
    }

    @Override
    public Set<Reject> waived(List<String> keys) {
        return Set.copyOf(ledger.read(() -> Rejects.waived(row.job, keys), List.<Reject>of()));
    }

    @Override
    public void launch(List<FollowUp> jobs) {
        save((job, _) -> FollowUps.launch(job, jobs, fence()));
    }

    @Override
    public boolean hasRejects() {
        return openRejects > 0;
    }

    @Override
    public synchronized void remember(String name, Object value) {
        staged.note(row.job, name, Optional.of(value));
    }

    @Override
    public synchronized void forget(String job, String name) {
        staged.note(job, name, Optional.empty());
    }

    @Override
    public Notes notes() {
        return notes;
    }

    @Override
    public synchronized void report(Activity now) {
        activity = Optional.of(now);
        staged.report(now);
    }

    /** Gives the unit up, dropping what is staged. If the ledger is away, the next claim puts the row right. */
    @Override
    public void close() {
        try (lease) {
            if (row.owner != null) {
                write((_, unit) -> unit.owner = null);
            }
        } catch (Fault | LeaseLost e) {
            LOG.debugf(e, "could not release %s", unit());
        }
    }
}

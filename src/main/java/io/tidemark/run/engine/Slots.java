package io.tidemark.run.engine;

import io.tidemark.run.Schedule;
import io.tidemark.run.ledger.JobRow;
import io.tidemark.run.ledger.Ledger;
import java.time.Instant;
import java.time.ZoneId;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The slots of one schedule. The ledger keeps when one was last taken, so each is taken by one replica whatever their
 * clocks say, and all that passed during downtime count as one.
 */
final class Slots {
    private final Ledger ledger;
    private final String job;
    private final Schedule schedule;
    private final ZoneId zone;
    private final Function<JobRow, @Nullable Instant> lastTaken;
    private final BiConsumer<JobRow, Instant> take;
    private volatile Instant next = Instant.MIN;

    private Slots(
            Ledger ledger,
            String job,
            Schedule schedule,
            ZoneId zone,
            Function<JobRow, @Nullable Instant> lastTaken,
            BiConsumer<JobRow, Instant> take) {
        this.ledger = ledger;
        this.job = job;
        this.schedule = schedule;
        this.zone = zone;
        this.lastTaken = lastTaken;
        this.take = take;
    }

    /** Taking a slot leaves the job wanted, so the run happens even if this process dies next. */
    static Slots ofRuns(Ledger ledger, String job, Schedule schedule, ZoneId zone) {
        return new Slots(ledger, job, schedule, zone, row -> row.runSlot, (row, now) -> {
            row.wanted |= row.runSlot != null;
            row.runSlot = now;
        });
    }

    static Slots ofVerifications(Ledger ledger, String job, Schedule schedule, ZoneId zone) {
        return new Slots(ledger, job, schedule, zone, row -> row.verifySlot, (row, now) -> row.verifySlot = now);
    }

    /** Whether it is worth asking the ledger. */
    boolean isNear() {
        return !next.isAfter(now());
    }

    /** A schedule that is new to the ledger waits for its first slot. */
    boolean tryTake() {
        Instant now = now();
        boolean taken = ledger.write(job, row -> {
            Instant last = lastTaken.apply(row);
            boolean due = last != null && !schedule.after(last, zone).isAfter(now);
            if (due || last == null) {
                take.accept(row, now);
            }
            return due && !row.paused;
        });
        next = schedule.after(now, zone);
        return taken;
    }

    /** The scheduler ticks on the second, give or take: a tick that comes a moment early must not miss its slot. */
    private static Instant now() {
        return Instant.now().plusMillis(20);
    }
}

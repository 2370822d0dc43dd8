package io.tidemark.run.engine;

import com.google.common.collect.Comparators;
import com.google.common.collect.Sets;
import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.base.Fault;
import io.tidemark.base.Secrets;
import io.tidemark.run.FollowUp;
import io.tidemark.run.Job;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.run.Work;
import io.tidemark.run.engine.Call.Caller;
import io.tidemark.run.ledger.RunRow;
import io.tidemark.run.ledger.UnitRow;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** One process's part in one run: watches the ledger, claims units and hands each to a {@link Worker}. */
final class Shift {
    private static final Logger LOG = Logger.getLogger(Shift.class);
    private static final Duration LOOK_AGAIN = Duration.ofMillis(250);
    private static final String DISPATCH = "";

    private record Board(RunRow run, List<UnitRow> open, List<UnitRow> inTheWay, Optional<String> lock) {}

    private final Engine engine;
    private final Job job;
    private final Work work;
    private final long run;
    private final Call call;
    private final Set<String> mine = ConcurrentHashMap.newKeySet();
    private final Map<String, Backoff> troubles = new ConcurrentHashMap<>();
    private final Semaphore news = new Semaphore(0);
    private final Semaphore lanes;
    private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
    private volatile boolean halted;
    private volatile boolean lockedOut;

    Shift(Engine engine, Job job, Work work, long run, Call call) {
        this.engine = engine;
        this.job = job;
        this.work = work;
        this.run = run;
        this.lanes = new Semaphore(work.parallelism(), true);
        this.call = call.stoppingAlsoOn(() -> halted || engine.threads().isShuttingDown());
    }

    /** Returns when the run has ended or this process is to stop, with no step in hand. Throws what failed the run here. */
    void work() {
        try {
            while (!call.isStopping()) {
                waitForNews(dispatchOrBackOff());
            }
        } finally {
            halt();
            while (!mine.isEmpty()) {
                waitForNews(LOOK_AGAIN);
            }
        }
        Throwable cause = failure.get();
        if (cause != null) {
            throw cause instanceof RuntimeException plain ? plain : new IllegalStateException(cause);
        }
    }

    private Duration dispatchOrBackOff() {
        try {
            Duration pause = dispatch();
            succeeded(DISPATCH);
            return pause;
        } catch (Fault e) {
            Duration pause = pauseAfter(DISPATCH, e).orElseThrow(() -> e);
            LOG.warnf("%s: %s", job(), Secrets.describe(e));
            return pause;
        }
    }

    /** Claims what it can, and returns how long to wait if nothing happens meanwhile. */
    private Duration dispatch() {
        Board board =
                engine.ledger().read(this::readBoard, Optional.<Board>empty()).orElse(null);
        if (board == null || !board.run().isLive()) {
            halt();
            return Duration.ZERO;
        }
        if (board.open().isEmpty()) {
            engine.ledger()
                    .update(
                            job(),
                            row -> row.latestRun()
                                    .filter(latest -> latest.id == run)
                                    .ifPresent(latest -> latest.finishIfComplete(row)));
            return Duration.ZERO;
        }
        lockedOut = board.lock().isPresent();
        Optional<String> hold = board.lock()
                .or(() -> board.inTheWay().stream()
                        .filter(engine.leases()::isHeld)
                        .findAny()
                        .map(unit -> "waiting for the job " + unit.job + " to finish its step"));
        if (!Objects.equals(hold.orElse(null), board.run().hold)) {
            engine.ledger().update(job(), row -> row.latestRun().ifPresent(latest -> latest.hold = hold.orElse(null)));
        }
        return hold.isPresent() ? LOOK_AGAIN : claim(board.open());
    }

    private Duration claim(List<UnitRow> open) {
        Duration pause = LOOK_AGAIN;
        for (UnitRow unit : open) {
            if (unit.stage > open.getFirst().stage || mine.size() >= work.parallelism() + work.unitsInReserve()) {
                break;
            }
            Duration held = unit.heldUntil == null ? Duration.ZERO : Duration.between(Instant.now(), unit.heldUntil);
            if (held.isPositive()) {
                pause = Comparators.min(pause, held);
            } else if (!mine.contains(unit.name) && !start(unit) && open.size() == 1 && isInOtherHands(unit)) {
                LOG.infof("%s: another process is running it", job());
                halt();
                return Duration.ZERO;
            }
        }
        return pause;
    }

    private boolean start(UnitRow unit) {
        Optional<Ownership> claimed =
                engine.claims().tryClaim(unit, RunRow::isLive, call.stoppingAlsoOn(() -> lockedOut));
        claimed.ifPresent(ownership -> {
            mine.add(unit.name);
            var _ = engine.threads()
                    .start(new Worker(this, work, ownership)::run)
                    .whenComplete((_, unexpected) -> {
                        if (unexpected != null) {
                            failed(unexpected);
                        }
                        mine.remove(unit.name);
                        wake();
                    });
        });
        return claimed.isPresent();
    }

    /** Whether there is nothing to share: a command then leaves the job to the live process that has it. */
    private boolean isInOtherHands(UnitRow unit) {
        return call.caller() == Caller.OPERATOR
                && !call.serving()
                && job.lifetime() != Job.Lifetime.ONCE
                && engine.ledger().read(() -> UnitRow.isAlone(unit), false)
                && engine.leases().isBeingRenewed(unit, call);
    }

    /** Empty if the run is gone: one that found nothing to do is dropped when the next starts. */
    private Optional<Board> readBoard() {
        return RunRow.<RunRow>findByIdOptional(run)
                .map(row -> new Board(row, UnitRow.open(run), UnitRow.inTheWayOf(row), lockAgainstUs()));
    }

    /** Any lock stops a writer; of two jobs that lock one table, the earlier goes first. */
    private Optional<String> lockAgainstUs() {
        return RunRow.lockOn(Sets.difference(work.writes(), work.locks()), job(), Long.MAX_VALUE)
                .or(() -> RunRow.lockOn(work.locks(), job(), run))
                .map(RunRow.TableLock::toString);
    }

    private void waitForNews(Duration atMost) {
        if (Uninterruptibles.tryAcquireUninterruptibly(news, atMost)) {
            news.drainPermits();
        }
    }

    String job() {
        return job.definition().name();
    }

    /** Takes a step once a lane is free. Empty if the unit has been asked to stop by then. */
    Optional<Outcome> take(Step step) {
        lanes.acquireUninterruptibly();
        try {
            return step.stopping() ? Optional.empty() : Optional.of(work.step(step));
        } finally {
            lanes.release();
        }
    }

    boolean isLockedOut() {
        return !work.writes().isEmpty()
                && engine.ledger().read(this::lockAgainstUs, Optional.empty()).isPresent();
    }

    /** Returns false if they were stopped before their end. */
    boolean await(List<FollowUp> jobs) {
        return jobs.stream()
                .allMatch(next -> engine.followUps().complete(FollowUps.signed(next, String.valueOf(run)), call));
    }

    /** How long to pause before trying again, or empty to give up. */
    Optional<Duration> pauseAfter(String unit, Throwable cause) {
        Backoff backoff = troubles.computeIfAbsent(unit, _ -> new Backoff());
        boolean retry = cause instanceof Fault fault && fault.mayPass() && (call.serving() || !backoff.isExhausted());
        return retry ? Optional.of(backoff.next()) : Optional.empty();
    }

    void succeeded(String unit) {
        troubles.remove(unit);
    }

    void failed(Throwable cause) {
        failure.compareAndSet(null, cause);
        halt();
    }

    void halt() {
        halted = true;
        wake();
    }

    void wake() {
        news.release();
    }
}

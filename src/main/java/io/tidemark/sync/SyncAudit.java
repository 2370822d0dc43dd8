package io.tidemark.sync;

import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.clickhouse.Block;
import io.tidemark.run.Notes;
import io.tidemark.run.Reject;
import io.tidemark.run.Step;
import io.tidemark.run.Verdict;
import io.tidemark.transfer.Flag;
import io.tidemark.transfer.PgSource;
import io.tidemark.transfer.Rejects;
import io.tidemark.transfer.Repair;
import io.tidemark.transfer.Source;
import io.tidemark.transfer.Verification;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** The source of a sync's verification, which gives a running sync time to deliver before a difference counts. */
record SyncAudit(Step step, Sync sync, Feed feed, PgSource rows) implements Source {
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(5);
    private static final Duration SLACK = Duration.ofSeconds(3);
    private static final Duration POLL = Duration.ofMillis(200);
    private static final int MISFITS_AT_ONCE = 10_000;

    static Verdict verify(Step step, Sync sync, Feed feed) {
        if (step.options().has("repair")) {
            new Backfills(sync).copying().forEach(job -> {
                throw Flag.unfinished(job);
            });
        }
        Source source = new SyncAudit(step, sync, feed, sync.source(step));
        Repair.Rules rules = new Repair.Rules(
                sync.spec().removalLimit(), sync.views(), sync.spec().rebuildViews());
        step.expect(sync.mapping().source().estimatedRows());
        return new Verification(step, sync.job(), sync.target(), sync.writer(), source, rules).run();
    }

    @Override
    public void scan(Consumer<Block> found, Consumer<Reject> misfits) {
        List<Reject> held = new ArrayList<>();
        rows.scan(found, misfit -> {
            synchronized (held) {
                if (Rejects.keyOf(misfit).isEmpty()) {
                    misfits.accept(misfit);
                } else if (held.add(misfit) && held.size() == MISFITS_AT_ONCE) {
                    passOnWanted(held, misfits);
                }
            }
        });
        passOnWanted(held, misfits);
    }

    private void passOnWanted(List<Reject> held, Consumer<Reject> misfits) {
        BitSet unwanted = feed.unwanted(held.stream().map(Rejects::keyOf).toList());
        IntStream.range(0, held.size())
                .filter(i -> !unwanted.get(i))
                .mapToObj(held::get)
                .forEach(misfits);
        held.clear();
    }

    @Override
    public Instant fetch(Block keys, BiConsumer<Block, Instant> found) {
        return rows.fetch(keys, found);
    }

    @Override
    public List<Standing> judge(Block targetRows) {
        // A job that ignores deletes has asked for such rows to stay.
        boolean kept = sync.spec().deletes().equals(Optional.of(SyncSpec.Deletes.IGNORE))
                && sync.spec().sourceKeeps().isEmpty();
        return rows.judge(targetRows).stream()
                .map(standing -> kept ? Standing.FOREIGN : standing)
                .toList();
    }

    @Override
    public boolean isWholeKey(int count) {
        return rows.isWholeKey(count);
    }

    @Override
    public BitSet unwanted(Block keys) {
        return feed.unwanted(new SourceKeys(sync.mapping()).texts(keys));
    }

    @Override
    public void refuseUnwanted() {
        feed.refuseUnwanted();
    }

    @Override
    public void send(Block keys, BiConsumer<Block, Instant> insert, BiConsumer<Block, Instant> delete) {
        rows.send(keys, insert, delete);
    }

    /** Waits for a pass that begins from now on, as long as changes are waiting and the job shows signs of life. */
    @Override
    public void awaitDelivery() {
        Instant asked = Instant.now();
        rows.awaitDelivery();
        while (!step.stopping() && Instant.now().isBefore(asked.plus(LONGEST_WAIT)) && isOnItsWay(asked)) {
            Uninterruptibles.sleepUninterruptibly(POLL);
        }
    }

    private boolean isOnItsWay(Instant asked) {
        Optional<Instant> caughtUp = SyncWork.caughtUp(sync.notes(), sync.job());
        Optional<Instant> nextSlot = caughtUp.flatMap(last -> sync.definition()
                .schedule()
                .map(slots -> slots.after(last, sync.definition().zone())));
        boolean due = nextSlot.filter(
                        slot -> slot.plus(SLACK).isAfter(Instant.now()) && slot.isBefore(asked.plus(LONGEST_WAIT)))
                .isPresent();
        return caughtUp.filter(asked::isBefore).isEmpty()
                && (due || sync.notes().claims(sync.job()).stream().anyMatch(Notes.Claim::working))
                && feed.backlog() > 0;
    }
}

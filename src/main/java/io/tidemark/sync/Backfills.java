package io.tidemark.sync;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.run.Activity;
import io.tidemark.run.FollowUp;
import io.tidemark.run.Notes;
import io.tidemark.run.Notes.Claim;
import io.tidemark.run.Options;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.transfer.Flag;
import io.tidemark.transfer.Queued;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The backfills of a sync's target: those that queue their rows for it, and those that copy beside it. */
record Backfills(Sync sync) {
    private static final String REBUILDING = "rebuilding_for";
    private static final Duration POLL = Duration.ofMillis(50);
    private static final Duration REPORT_EVERY = Duration.ofSeconds(2);

    /** The backfills whose events are delivered, and whose flags wait for the rebuilds that the sync has launched. */
    record Rebuilding(Map<String, Queued> backfills) {}

    /** Those that have put all their events into the outbox. */
    Map<String, Queued> queued() {
        return Map.copyOf(
                Maps.filterValues(Queued.all(sync.notes()), note -> note.sync().equals(sync.job()) && note.complete()));
    }

    /** What the backfills that are being delivered say about views. */
    Optional<Boolean> rebuildViews() {
        return Queued.all(sync.notes()).values().stream()
                .filter(note -> note.sync().equals(sync.job()))
                .flatMap(note -> note.rebuildViews().stream())
                .findAny();
    }

    /** The unfinished jobs that write to the target themselves. */
    List<String> copying() {
        Flag ours = Flag.on(sync.clickHouse(), sync.target().name());
        return sync.notes().all(Notes.BACKFILL_IN_PROGRESS, Flag.class).entrySet().stream()
                .filter(flag -> flag.getValue().equals(ours))
                .map(Map.Entry::getKey)
                .filter(job -> sync.notes().find(job, Queued.NOTE, Queued.class).isEmpty())
                .toList();
    }

    /**
     * A chunk in a backfill's hands may hold a row as it was before the change that the sync is about to deliver. If
     * it landed afterwards it would bring a deleted or moved row back, so this waits for the chunks that are in hand
     * now; later ones are read after the change. A plain table cannot have two writers of one key at all.
     *
     * @return empty once the sync may look at the target
     */
    Optional<Outcome> awaitChunks(Step step, List<String> copying) {
        Instant nextReport = Instant.now().plus(REPORT_EVERY);
        for (String job : copying) {
            if (!sync.target().isReplacing()) {
                return Optional.of(new Outcome.Hold(
                        "waiting for " + job + " to finish, since "
                                + sync.target().name() + " would keep a row that both send twice",
                        Duration.ofSeconds(1)));
            }
            List<Claim> claims = sync.notes().claims(job);
            List<Claim> inHand =
                    new ArrayList<>(claims.stream().filter(Claim::working).toList());
            while (!inHand.isEmpty()) {
                if (step.stopping()) {
                    return Optional.of(Outcome.MORE);
                }
                if (Instant.now().isAfter(nextReport)) {
                    step.report(
                            Activity.of("waiting", "waiting for a chunk of " + job + " that was read before a change"));
                    step.save();
                    nextReport = Instant.now().plus(REPORT_EVERY);
                }
                Uninterruptibles.sleepUninterruptibly(POLL);
                inHand.retainAll(sync.notes().claims(job));
            }
            claims.forEach(claim -> sync.writer().awaitOrphan(sync.notes(), job, claim.unit()));
        }
        return Optional.empty();
    }

    /**
     * Lowers the flags of backfills whose events are now delivered, after the rebuilds that they ask for.
     *
     * @return the rebuilds, if the step must wait for them; under {@code serve} they run beside the sync instead
     */
    Optional<Outcome> lower(Step step, Map<String, Queued> delivered) {
        if (delivered.isEmpty()
                || sync.notes().find(sync.job(), REBUILDING, Rebuilding.class).isPresent()) {
            return Optional.empty();
        }
        // One that has started anew meanwhile keeps its flag.
        Map<String, Queued> standing = Maps.difference(delivered, queued()).entriesInCommon();
        boolean rebuild =
                standing.values().stream().anyMatch(note -> note.rebuildViews().orElse(false));
        List<FollowUp> rebuilds = rebuild ? sync.views().rebuilds(Options.NONE) : List.of();
        if (!rebuilds.isEmpty() && step.serving()) {
            step.remember(REBUILDING, new Rebuilding(standing));
            step.launch(rebuilds);
            return Optional.empty();
        }
        for (String job : standing.keySet()) {
            Flag.lower(step, job);
            Queued.forget(step, job);
        }
        return rebuilds.isEmpty() ? Optional.empty() : Optional.of(new Outcome.Await(rebuilds));
    }

    static void lowerAfterRebuilds(Notes notes) {
        notes.all(REBUILDING, Rebuilding.class).forEach((sync, rebuilding) -> {
            if (!notes.hasLaunches(sync)) {
                Maps.difference(rebuilding.backfills(), Queued.all(notes))
                        .entriesInCommon()
                        .forEach((job, queued) -> {
                            notes.find(job, Notes.BACKFILL_IN_PROGRESS, Flag.class)
                                    .ifPresent(flag -> notes.forget(job, Notes.BACKFILL_IN_PROGRESS, flag));
                            notes.forget(job, Queued.NOTE, queued);
                        });
                notes.forget(sync, REBUILDING, rebuilding);
            }
        });
    }
}

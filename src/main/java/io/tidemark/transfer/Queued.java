package io.tidemark.transfer;

import io.tidemark.run.Notes;
import io.tidemark.run.Step;
import java.util.Map;
import java.util.Optional;

/**
 * The note by which a backfill with {@code via} hands its flag to the sync that delivers its events.
 *
 * @param run the backfill's, so that the notes of two runs differ
 * @param rebuildViews the backfill's key, if the target had rows when it began
 * @param complete every event is in the outbox
 */
public record Queued(String sync, long run, Optional<Boolean> rebuildViews, boolean complete) {
    public static final String NOTE = "queued";

    /** By backfill. */
    public static Map<String, Queued> all(Notes notes) {
        return notes.all(NOTE, Queued.class);
    }

    public static void forget(Step step, String backfill) {
        step.forget(backfill, NOTE);
    }
}

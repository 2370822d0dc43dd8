package io.tidemark.run;

import org.jspecify.annotations.Nullable;

/**
 * What a job is doing, for status, the progress bar and the dashboard.
 *
 * @param phase a word or two
 * @param message a line; the last one of a run stays as its summary
 * @param fraction of this phase, from 0 to 1; if given, the bar shows it instead of the rows
 * @param detail a record, shown as JSON in {@code status --json} and the API
 */
public record Activity(
        String phase,
        String message,
        @Nullable Double fraction,
        @Nullable Object detail) {
    public static Activity of(String phase, String message) {
        return new Activity(phase, message, null, null);
    }
}

package io.tidemark.web;

import io.quarkus.qute.TemplateEnum;
import org.jspecify.annotations.Nullable;

/** What a button asks of the API. One that destroys or overwrites has a warning, which must be confirmed first. */
@TemplateEnum
public enum Action {
    RUN("Run", "run", "{}", null),
    RUN_AGAIN(
            "Start anew",
            "run",
            "{\"again\": true}",
            "An unfinished run is rolled back, and the job starts from its beginning."),
    RUN_FORCED(
            "Run with force",
            "run",
            "{\"force\": true}",
            "The run goes on even if it removes more than max_removed of the target's rows."),
    REHEARSE("Run up to the swap", "run", "{\"no_swap\": true}", null),
    PROMOTE("Promote", "run", "{\"promote\": true}", "The rebuilt table replaces the live one."),
    REVERT(
            "Revert",
            "run",
            "{\"revert\": true}",
            "The table that the last rebuild replaced becomes the live one again."),
    PAUSE("Pause", "pause", "{}", null),
    RESUME("Resume", "resume", "{}", null),
    CANCEL(
            "Cancel the run",
            "cancel",
            "{}",
            "The run is rolled back and cannot be resumed. Its flag is cleared, and what it created for itself is"
                    + " dropped. Rows that it delivered stay."),
    VERIFY("Verify", "verify", "{\"background\": true}", null),
    REPAIR(
            "Verify and repair",
            "verify",
            "{\"repair\": true, \"background\": true}",
            "What differs from the source is rewritten in the target, and stray rows are removed."),
    REPAIR_FORCED(
            "Repair with force",
            "verify",
            "{\"repair\": true, \"force\": true, \"background\": true}",
            "What differs from the source is rewritten, even if that removes more than max_removed of the target's rows."),
    RETRY("Retry rejects", "rejects/retry", "{\"background\": true}", null),
    WAIVE("Waive rejects", "rejects/waive", "{}", "All open rejects are closed without being delivered."),
    BUILD_INDEXES("Build missing indexes", "indexes/build", "{\"background\": true}", null);

    private final String label;
    private final String path;
    private final String body;
    private final @Nullable String warning;

    Action(String label, String path, String body, @Nullable String warning) {
        this.label = label;
        this.path = path;
        this.body = body;
        this.warning = warning;
    }

    public String label() {
        return label;
    }

    public String path() {
        return path;
    }

    public String body() {
        return body;
    }

    public @Nullable String warning() {
        return warning;
    }
}

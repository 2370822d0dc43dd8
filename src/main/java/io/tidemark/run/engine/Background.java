package io.tidemark.run.engine;

import com.google.common.base.Throwables;
import io.tidemark.base.Json;
import io.tidemark.base.Secrets;
import io.tidemark.run.Notes;
import io.tidemark.run.ledger.Ledger;
import io.tidemark.run.ledger.NoteTable;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jboss.logging.Logger;

/** Errands that outlast the request for them. Nobody waits to hear of a failure, so the ledger keeps the last. */
@Singleton
public class Background {
    public record Failure(String errand, String cause, Instant failed) {}

    private static final Logger LOG = Logger.getLogger(Background.class);
    private static final String NOTE = "background_failure";

    private final Ledger ledger;
    private final Notes notes;
    private final Threads threads;

    Background(Ledger ledger, Notes notes, Threads threads) {
        this.ledger = ledger;
        this.notes = notes;
        this.threads = threads;
    }

    /** Returns the result, or throws the failure, if the task ends within a second. Otherwise it goes on behind. */
    public <T> Optional<T> start(String job, String errand, Supplier<T> task) {
        ledger.update(job, _ -> NoteTable.remove(job, NOTE));
        CompletableFuture<Optional<T>> answer = new CompletableFuture<>();
        var _ = threads.start(() -> {
            try {
                answer.complete(Optional.of(task.get()));
            } catch (RuntimeException e) {
                if (!answer.completeExceptionally(e)) {
                    keep(job, new Failure(errand, Secrets.describe(e), Instant.now()));
                }
            }
        });
        try {
            return answer.completeOnTimeout(Optional.empty(), 1, TimeUnit.SECONDS)
                    .join();
        } catch (CompletionException e) {
            Throwables.throwIfUnchecked(Optional.ofNullable(e.getCause()).orElse(e));
            throw e;
        }
    }

    public Optional<Failure> lastFailure(String job) {
        return notes.find(job, NOTE, Failure.class);
    }

    private void keep(String job, Failure failure) {
        LOG.errorf("%s of %s: %s", failure.errand(), job, failure.cause());
        ledger.update(job, _ -> NoteTable.put(job, NOTE, Json.write(failure)));
    }
}

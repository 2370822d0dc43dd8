package io.tidemark.transfer;

import com.google.common.base.Throwables;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Runs tasks side by side. */
final class Together {
    private Together() {}

    /** Returns when all have ended, and throws what the first to fail threw. */
    static void run(List<Runnable> tasks) {
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            tasks.stream()
                    .map(task -> CompletableFuture.runAsync(task, threads))
                    .toList()
                    .forEach(CompletableFuture::join);
        } catch (CompletionException e) {
            Throwables.throwIfUnchecked(Objects.requireNonNullElse(e.getCause(), e));
            throw e;
        }
    }
}

package io.tidemark.run.engine;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.google.common.util.concurrent.Uninterruptibles;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/** The threads on which jobs block, away from the event loop, and the signal for them to stop. */
@Singleton
public class Threads {
    private final ExecutorService pool = Executors.newCachedThreadPool(new ThreadFactoryBuilder()
            .setDaemon(true)
            .setNameFormat("tidemark-%d")
            .build());
    private final CompletableFuture<Boolean> shutdown = new CompletableFuture<>();

    public CompletableFuture<Void> start(Runnable task) {
        return CompletableFuture.runAsync(task, pool);
    }

    public <T> CompletableFuture<T> compute(Supplier<T> task) {
        return CompletableFuture.supplyAsync(task, pool);
    }

    /** Asks every job to finish the step in hand and take no other. */
    public void shutDown() {
        shutdown.complete(true);
    }

    public boolean isShuttingDown() {
        return shutdown.isDone();
    }

    void awaitShutdown() {
        shutdown.join();
    }

    static void sleep(Duration span) {
        Uninterruptibles.sleepUninterruptibly(span);
    }
}

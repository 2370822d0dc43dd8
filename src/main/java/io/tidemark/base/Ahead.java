package io.tidemark.base;

import com.google.common.base.Throwables;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Makes the next value of a series on another thread while the caller uses this one. */
public final class Ahead<T> implements AutoCloseable {
    private final Supplier<T> series;
    private final Predicate<T> hasNext;
    private @Nullable CompletableFuture<T> coming;

    /** Nothing is made ahead of the first value, or after one for which {@code hasNext} is false. */
    public Ahead(Supplier<T> series, Predicate<T> hasNext) {
        this.series = series;
        this.hasNext = hasNext;
    }

    public T next() {
        try {
            T value = coming == null ? series.get() : coming.join();
            coming = hasNext.test(value)
                    ? CompletableFuture.supplyAsync(series, Thread.ofPlatform().daemon()::start)
                    : null;
            return value;
        } catch (CompletionException e) {
            Throwables.throwIfUnchecked(e.getCause() == null ? e : e.getCause());
            throw e;
        }
    }

    /** Returns once the series is no longer in use. */
    @Override
    public void close() {
        if (coming != null) {
            coming.handle((_, _) -> true).join();
        }
    }
}

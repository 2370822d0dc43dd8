package io.tidemark.mongo;

import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.base.Fault;
import io.tidemark.base.Secrets;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Starts or joins the build of an index, and watches it. The server carries on with a build whose watcher is gone. */
public final class IndexBuild {
    /** The server's progress, if it shows any, or why that cannot be read. */
    public record Reading(
            @Nullable BuildProgress progress, @Nullable String error) {}

    private final SourceIndex index;
    private @Nullable CompletableFuture<Void> request;
    private @Nullable BuildProgress latest;

    public IndexBuild(SourceIndex index) {
        this.index = index;
    }

    /** Waits about this long for the index to be ready. A build that fails is a {@code Fault}. */
    public boolean await(Duration patience) {
        if (index.state() == SourceIndex.State.READY) {
            return true;
        }
        if (request == null) {
            request = CompletableFuture.runAsync(
                    index::create, Thread.ofPlatform().daemon()::start);
        }
        try {
            request.get(patience.toMillis(), TimeUnit.MILLISECONDS);
            request = null;
            return readyWithin(patience); // a secondary commits the index a moment after the primary
        } catch (TimeoutException stillBuilding) {
            return false;
        } catch (ExecutionException e) {
            request = null;
            if (!(e.getCause() instanceof Fault fault)) {
                throw new IllegalStateException(e.getCause());
            }
            if (fault.mayPass()
                    || (fault.nature() == Fault.Nature.DENIED && index.state() != SourceIndex.State.MISSING)) {
                return readyWithin(patience); // the build goes on without our request, or is somebody else's
            }
            throw new Fault(
                    fault.nature(),
                    fault.code(),
                    "cannot build the index " + index.key() + " on " + index.collection() + ": " + fault.getMessage(),
                    fault);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw Fault.passing("interrupted while waiting for an index");
        }
    }

    /** Not seeing the progress is no reason to stop waiting, so a failure is part of the reading. */
    public Reading read() {
        try {
            Optional<BuildProgress> now = index.progress();
            if (now.isPresent()) {
                latest = latest == null ? now.get() : now.get().after(latest);
            }
            return new Reading(latest, null);
        } catch (Fault fault) {
            String remedy =
                    fault.nature() == Fault.Nature.DENIED ? "; grant the inprog privilege (role clusterMonitor)" : "";
            return new Reading(null, Secrets.describe(fault) + remedy);
        }
    }

    private boolean readyWithin(Duration patience) {
        if (index.state() == SourceIndex.State.READY) {
            return true;
        }
        Uninterruptibles.sleepUninterruptibly(patience);
        return false;
    }
}

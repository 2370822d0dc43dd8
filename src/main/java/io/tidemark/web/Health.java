package io.tidemark.web;

import io.quarkus.arc.All;
import io.tidemark.base.Secrets;
import io.tidemark.base.Store;
import io.tidemark.run.engine.Service;
import io.tidemark.run.engine.Threads;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.eclipse.microprofile.health.HealthCheck;
import org.eclipse.microprofile.health.HealthCheckResponse;
import org.eclipse.microprofile.health.HealthCheckResponseBuilder;
import org.eclipse.microprofile.health.Liveness;
import org.eclipse.microprofile.health.Readiness;
import org.jspecify.annotations.Nullable;

/** The probes. A restart cures no store, so only a stuck process fails liveness. */
@Singleton
class Health {
    /** No job can run without these. The others are reported, and fail only the jobs that use them. */
    private static final Set<String> NEEDED = Set.of("ledger", "redis");

    private static final String UP = "up";
    private static final String NO_ANSWER = "no answer yet";

    private final List<Store> stores;
    private final Threads threads;
    private final Map<Store, CompletableFuture<String>> pings = new ConcurrentHashMap<>();

    /** A ping may take longer to fail than a probe waits. */
    private final Map<Store, String> lastFailures = new ConcurrentHashMap<>();

    Health(@All List<Store> stores, Threads threads) {
        this.stores = stores;
        this.threads = threads;
    }

    @Produces
    @Liveness
    @Singleton
    HealthCheck live(Service service) {
        return () -> HealthCheckResponse.named("scheduler")
                .status(!service.isStuck())
                .build();
    }

    @Produces
    @Readiness
    @Singleton
    HealthCheck ready() {
        return () -> {
            Map<String, CompletableFuture<String>> answers = new LinkedHashMap<>();
            for (Store store : stores.stream()
                    .filter(it -> it.setting().value().isPresent())
                    .toList()) {
                answers.put(store.name(), ask(store));
            }
            HealthCheckResponseBuilder response =
                    HealthCheckResponse.named("stores").up();
            answers.forEach((store, answer) -> {
                response.withData(store, answer.join());
                if (NEEDED.contains(store) && !answer.join().equals(UP)) {
                    response.down();
                }
            });
            return response.build();
        };
    }

    /** A probe does not wait for a store that it only reports: a distant one's answer is that of the probe before. */
    private CompletableFuture<String> ask(Store store) {
        boolean needed = NEEDED.contains(store.name());
        CompletableFuture<String> last = pings.get(store);
        String otherwise = needed || last == null ? NO_ANSWER : last.getNow(NO_ANSWER);
        return ping(store)
                .copy()
                .completeOnTimeout(
                        lastFailures.getOrDefault(store, otherwise), needed ? 2_000 : 100, TimeUnit.MILLISECONDS);
    }

    /** A store that hangs has one ping waiting on it, however often it is probed. */
    private CompletableFuture<String> ping(Store store) {
        return pings.compute(
                store,
                (_, last) -> last != null && !last.isDone()
                        ? last
                        : threads.start(store::ping).handle((_, failure) -> report(store, failure)));
    }

    private String report(Store store, @Nullable Throwable failure) {
        if (failure == null) {
            lastFailures.remove(store);
            return UP;
        }
        String report = "down: " + Secrets.describe(Objects.requireNonNullElse(failure.getCause(), failure));
        lastFailures.put(store, report);
        return report;
    }
}

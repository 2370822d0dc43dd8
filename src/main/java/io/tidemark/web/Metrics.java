package io.tidemark.web;

import io.micrometer.prometheus.PrometheusMeterRegistry;
import io.prometheus.client.Collector;
import io.prometheus.client.CounterMetricFamily;
import io.prometheus.client.GaugeMetricFamily;
import io.quarkus.runtime.StartupEvent;
import io.tidemark.run.State;
import io.tidemark.run.engine.Status;
import io.tidemark.run.engine.Statuses;
import io.tidemark.run.engine.Threads;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Each job's figures, read from the ledger at every scrape: all replicas agree, and a CronJob's runs show too. */
@Singleton
class Metrics extends Collector implements Collector.Describable {
    private static final String PREFIX = "tidemark_";
    private static final List<String> LABELS = List.of("job_name", "kind");

    /** Below the 10 s after which Prometheus gives up on a scrape. */
    private static final Duration PATIENCE = Duration.ofSeconds(7);

    private final Statuses statuses;
    private final Lateness lateness;
    private final Threads threads;
    private CompletableFuture<Optional<List<Status>>> reading = CompletableFuture.completedFuture(Optional.empty());

    Metrics(Statuses statuses, Lateness lateness, Threads threads) {
        this.statuses = statuses;
        this.lateness = lateness;
        this.threads = threads;
    }

    void publish(@Observes StartupEvent event, PrometheusMeterRegistry registry) {
        register(registry.getPrometheusRegistry());
    }

    /** Keeps the registry from collecting, and so from connecting, at start-up. */
    @Override
    public List<MetricFamilySamples> describe() {
        return List.of();
    }

    @Override
    public List<MetricFamilySamples> collect() {
        Optional<List<Status>> read = read().copy()
                .completeOnTimeout(Optional.empty(), PATIENCE.toMillis(), TimeUnit.MILLISECONDS)
                .join();
        List<MetricFamilySamples> families = new ArrayList<>();
        families.add(new GaugeMetricFamily(
                PREFIX + "ledger_up", "1 if the ledger answered; at 0 no job has figures.", read.isPresent() ? 1 : 0));
        read.ifPresent(all -> {
            families.add(states(all));
            families.addAll(figures(all));
            families.addAll(liveGauges(all));
        });
        return families;
    }

    /** A ledger that hangs has one query waiting on it, however often it is scraped. */
    private synchronized CompletableFuture<Optional<List<Status>>> read() {
        if (reading.isDone()) {
            reading = CompletableFuture.supplyAsync(() -> Optional.of(statuses.all()), threads::start)
                    .exceptionally(_ -> Optional.empty());
        }
        return reading;
    }

    private List<MetricFamilySamples> figures(List<Status> all) {
        return List.of(
                counter(all, "rows_total", "Rows counted by all runs.", Status::totalRows),
                counter(all, "holds_total", "Times that a unit began to wait for a store.", Status::holds),
                counter(all, "lock_losses_total", "Times that a unit lost its owner.", Status::lockLosses),
                gauge(all, "enabled", "0 if the job file disables the job.", it -> it.enabled() ? 1 : 0),
                gauge(all, "held", "1 while the run waits for a store.", it -> it.hold() == null ? 0 : 1),
                gauge(all, "owners", "Units being worked on.", Status::owners),
                gauge(all, "rejects", "Open rejects.", Status::rejects),
                gauge(all, "run_rows", "Rows counted by the latest run.", Status::rows),
                gauge(all, "progress_ratio", "The share of the run or its phase that is done.", Status::fraction),
                gauge(all, "time_left_seconds", "The run's estimated time left.", Status::secondsLeft),
                gauge(
                        all,
                        "overdue_seconds",
                        "Time since the first slot that no successful run has answered.",
                        it -> lateness.of(it).map(Duration::toSeconds).orElse(null)),
                gauge(
                        all,
                        "drift",
                        "Differences that the last verify left.",
                        it -> it.verdict() == null ? null : it.verdict().drift()),
                gauge(
                        all,
                        "last_success_timestamp_seconds",
                        "When a run last ended with no reject open.",
                        it -> seconds(it.lastSuccess())),
                gauge(all, "last_verify_timestamp_seconds", "When a verify last ended.", it -> seconds(it.verified())));
    }

    private static MetricFamilySamples states(List<Status> all) {
        var family = new GaugeMetricFamily(
                PREFIX + "state", "1 for the state that the job is in.", List.of("job_name", "kind", "state"));
        for (Status status : all) {
            for (State state : State.values()) {
                family.addMetric(
                        List.of(status.job(), status.kind(), state.toString()), status.state() == state ? 1 : 0);
            }
        }
        return family;
    }

    private static List<GaugeMetricFamily> liveGauges(List<Status> all) {
        Map<String, GaugeMetricFamily> families = new TreeMap<>();
        for (Status status : all) {
            status.gauges()
                    .forEach((name, value) -> families.computeIfAbsent(
                                    name, _ -> new GaugeMetricFamily(PREFIX + name, "Measured by the job.", LABELS))
                            .addMetric(labels(status), value.doubleValue()));
        }
        return List.copyOf(families.values());
    }

    private static MetricFamilySamples counter(
            List<Status> all, String name, String help, Function<Status, Long> figure) {
        var family = new CounterMetricFamily(PREFIX + name, help, LABELS);
        all.forEach(status -> family.addMetric(labels(status), figure.apply(status)));
        return family;
    }

    /** A job whose figure is unknown has no sample. */
    private static MetricFamilySamples gauge(
            List<Status> all, String name, String help, Function<Status, @Nullable Number> figure) {
        var family = new GaugeMetricFamily(PREFIX + name, help, LABELS);
        for (Status status : all) {
            Number value = figure.apply(status);
            if (value != null) {
                family.addMetric(labels(status), value.doubleValue());
            }
        }
        return family;
    }

    private static List<String> labels(Status status) {
        return List.of(status.job(), status.kind());
    }

    private static @Nullable Long seconds(@Nullable Instant time) {
        return time == null ? null : time.getEpochSecond();
    }
}

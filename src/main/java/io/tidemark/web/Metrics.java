package io.tidemark.web;

import io.micrometer.prometheus.PrometheusMeterRegistry;
import io.prometheus.client.Collector;
import io.prometheus.client.CounterMetricFamily;
import io.prometheus.client.GaugeMetricFamily;
import io.quarkus.runtime.StartupEvent;
import io.tidemark.run.State;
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

    private final Views views;
    private final Sweeps sweeps;
    private final Threads threads;
    private CompletableFuture<Optional<List<JobView>>> reading = CompletableFuture.completedFuture(Optional.empty());

    Metrics(Views views, Sweeps sweeps, Threads threads) {
        this.views = views;
        this.sweeps = sweeps;
        this.threads = threads;
    }

    @SuppressWarnings("deprecation") // the registry that Quarkus provides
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
        Optional<List<JobView>> read = read().copy()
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
    private synchronized CompletableFuture<Optional<List<JobView>>> read() {
        if (reading.isDone()) {
            reading = threads.compute(() -> Optional.of(views.all(sweeps.fresh())))
                    .exceptionally(_ -> Optional.empty());
        }
        return reading;
    }

    private List<MetricFamilySamples> figures(List<JobView> all) {
        return List.of(
                counter(
                        all,
                        "rows_total",
                        "Rows counted by all runs.",
                        it -> it.status().totalRows()),
                counter(
                        all,
                        "holds_total",
                        "Times that a unit began to wait for a store.",
                        it -> it.status().holds()),
                counter(
                        all,
                        "lock_losses_total",
                        "Times that a unit lost its owner.",
                        it -> it.status().lockLosses()),
                gauge(
                        all,
                        "enabled",
                        "0 if the job file disables the job.",
                        it -> it.status().enabled() ? 1 : 0),
                gauge(all, "held", "1 while the run waits for a store.", it -> it.isHeld() ? 1 : 0),
                gauge(all, "abandoned", "1 while no process works on the running job.", it -> it.abandoned() ? 1 : 0),
                gauge(all, "owners", "Units being worked on.", it -> it.status().owners()),
                gauge(all, "rejects", "Open rejects.", it -> it.status().rejects()),
                gauge(
                        all,
                        "run_rows",
                        "Rows counted by the latest run.",
                        it -> it.status().rows()),
                gauge(
                        all,
                        "progress_ratio",
                        "The share of the run or its phase that is done.",
                        it -> it.status().fraction()),
                gauge(
                        all,
                        "time_left_seconds",
                        "The run's estimated time left.",
                        it -> it.status().secondsLeft()),
                gauge(
                        all,
                        "overdue_seconds",
                        "Time since the first slot that no successful run has answered.",
                        it -> it.overdue().toSeconds()),
                gauge(
                        all,
                        "drift",
                        "Differences that the last verify left.",
                        it -> it.status().verdict() == null
                                ? null
                                : it.status().verdict().drift()),
                gauge(
                        all,
                        "last_success_timestamp_seconds",
                        "When a run last ended with no reject open.",
                        it -> seconds(it.status().lastSuccess())),
                gauge(
                        all,
                        "last_verify_timestamp_seconds",
                        "When a verify last ended.",
                        it -> seconds(it.status().verified())));
    }

    private static MetricFamilySamples states(List<JobView> all) {
        var family = new GaugeMetricFamily(
                PREFIX + "state", "1 for the state that the job is in.", List.of("job_name", "kind", "state"));
        for (JobView job : all) {
            for (State state : State.values()) {
                family.addMetric(
                        List.of(job.status().job(), job.status().kind(), state.toString()),
                        job.status().state() == state ? 1 : 0);
            }
        }
        return family;
    }

    private static List<GaugeMetricFamily> liveGauges(List<JobView> all) {
        Map<String, GaugeMetricFamily> families = new TreeMap<>();
        for (JobView job : all) {
            job.status()
                    .gauges()
                    .forEach((name, value) -> families.computeIfAbsent(
                                    name, _ -> new GaugeMetricFamily(PREFIX + name, "Measured by the job.", LABELS))
                            .addMetric(labels(job), value.doubleValue()));
        }
        return List.copyOf(families.values());
    }

    private static MetricFamilySamples counter(
            List<JobView> all, String name, String help, Function<JobView, Long> figure) {
        var family = new CounterMetricFamily(PREFIX + name, help, LABELS);
        all.forEach(job -> family.addMetric(labels(job), figure.apply(job)));
        return family;
    }

    /** A job whose figure is unknown has no sample. */
    private static MetricFamilySamples gauge(
            List<JobView> all, String name, String help, Function<JobView, @Nullable Number> figure) {
        var family = new GaugeMetricFamily(PREFIX + name, help, LABELS);
        for (JobView job : all) {
            Number value = figure.apply(job);
            if (value != null) {
                family.addMetric(labels(job), value.doubleValue());
            }
        }
        return family;
    }

    private static List<String> labels(JobView job) {
        return List.of(job.status().job(), job.status().kind());
    }

    private static @Nullable Long seconds(@Nullable Instant time) {
        return time == null ? null : time.getEpochSecond();
    }
}

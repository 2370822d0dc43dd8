package io.tidemark.web;

import com.google.common.net.UrlEscapers;
import io.tidemark.base.Durations;
import io.tidemark.rebuild.Phase;
import io.tidemark.run.State;
import io.tidemark.run.Throttle;
import io.tidemark.run.engine.Status;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A status as an operator reads it: is it well, and if not, why, and what to press. */
public record JobView(Status status, Duration overdue, boolean abandoned) {
    /** A slot that came less long ago is most likely being answered. */
    private static final Duration GRACE = Duration.ofMinutes(5);

    // As in k8s/alerts/webhook.yaml.
    private static final double NEAR_CAP = 0.7;
    private static final Duration LONG_WAIT = Duration.ofHours(6);

    public record Concern(
            Tone tone, String reason, @Nullable Action remedy) {}

    public String name() {
        return status.job();
    }

    public String path() {
        return "/jobs/" + UrlEscapers.urlPathSegmentEscaper().escape(name()).replace(";", "%3B");
    }

    /** Keeping to {@code max_rate} does not count. */
    public boolean isHeld() {
        return status.hold() != null && !status.hold().startsWith(Throttle.PACED);
    }

    /** The state in a word, telling a run that waits from one that works. */
    public String label() {
        if (!status.enabled()) {
            return "disabled";
        }
        return abandoned ? "stalled" : isHeld() ? "held" : status.state().toString();
    }

    public Tone tone() {
        if (!status.enabled()) {
            return Tone.IDLE;
        }
        return abandoned || isHeld() ? Tone.WARN : Formats.tone(status.state());
    }

    /** The gravest thing that will not pass by itself. */
    public @Nullable Concern concern() {
        long drift = status.verdict() == null ? 0 : status.verdict().drift();
        if (!status.enabled()) {
            return null;
        }
        if (status.state() == State.FAILED) {
            return new Concern(Tone.BAD, status.message(), wayOut(status.message()));
        }
        if (status.state() == State.PAUSED && status.phase().equals(Phase.READY.toString())) {
            return new Concern(Tone.WARN, "the new table is ready, and waits to be promoted", Action.PROMOTE);
        }
        if (abandoned) {
            return new Concern(Tone.WARN, "no process is working on its run", Action.RUN);
        }
        Action resume = status.state() == State.PAUSED ? Action.RESUME : null;
        double filled = gauge("backlog_bytes") / gauge("backlog_limit_bytes");
        if (filled > NEAR_CAP) {
            return new Concern(Tone.BAD, "its backlog has filled " + Formats.percent(filled) + " of max_bytes", resume);
        }
        // A verify finds each reject missing, and a repair would only set it aside again.
        if (drift > status.rejects()) {
            return new Concern(
                    Tone.BAD,
                    "the last verify left " + Formats.counted(drift, "difference") + " between target and source",
                    Action.REPAIR);
        }
        if (status.rejects() > 0) {
            return new Concern(Tone.WARN, Formats.counted(status.rejects(), "reject") + " set aside", Action.RETRY);
        }
        if (status.state() != State.RUNNING && overdue.compareTo(GRACE) > 0) {
            return new Concern(Tone.WARN, "its run is overdue by " + Durations.format(overdue), Action.RUN);
        }
        Duration waited = Duration.ofSeconds((long) gauge("backlog_oldest_seconds"));
        return waited.compareTo(LONG_WAIT) > 0
                ? new Concern(Tone.WARN, "an event has waited " + Durations.format(waited), resume)
                : null;
    }

    private double gauge(String name) {
        return status.gauges().getOrDefault(name, 0).doubleValue();
    }

    /** The message, unless it is the concern over again. */
    public String note() {
        return status.state() == State.FAILED || status.state() == State.INCOMPLETE ? "" : status.message();
    }

    /** The gauges that tell how far behind it is. */
    public List<Map.Entry<String, Number>> backlog() {
        return status.gauges().entrySet().stream()
                .filter(gauge -> gauge.getKey().matches("(lag|backlog)(_\\w+)?_(seconds|events|rows)"))
                .sorted(Map.Entry.comparingByKey())
                .toList();
    }

    /** A bar that stays full says nothing. */
    public @Nullable Double progress() {
        return status.busy() || !status.state().isFinished() ? status.fraction() : null;
    }

    /** An errand is at work whatever the state of the run. */
    public Tone progressTone() {
        return status.busy() && status.state() != State.RUNNING ? Tone.BUSY : tone();
    }

    public @Nullable Duration timeLeft() {
        return status.secondsLeft() == null ? null : Duration.ofSeconds(status.secondsLeft());
    }

    /** A refusal names the flag that overrides it. */
    private static Action wayOut(String failure) {
        if (failure.contains("--force")) {
            return Action.RUN_FORCED;
        }
        return failure.contains("--again") ? Action.RUN_AGAIN : Action.RUN;
    }
}

package io.tidemark.web;

import io.tidemark.base.Durations;
import io.tidemark.base.Json;
import io.tidemark.run.ledger.Past;
import java.time.Instant;
import java.util.List;

/** A job's throughput over one span. */
public record Chart(String span, List<Past.Rate> rates) {
    private static final List<String> SPANS = List.of("5m", "30m", "3h", "24h", "7d");

    /** The shortest span that shows these runs whole. */
    static String spanCovering(List<Past.Run> latestFirst) {
        Instant now = Instant.now();
        Instant oldest = latestFirst.isEmpty() ? now : latestFirst.getLast().started();
        return SPANS.stream()
                .filter(span -> now.minus(Durations.parse(span)).isBefore(oldest))
                .findFirst()
                .orElse(SPANS.getLast());
    }

    public List<String> spans() {
        return SPANS;
    }

    public double peak() {
        return rates.stream().mapToDouble(Past.Rate::rate).max().orElse(0);
    }

    /** As uPlot takes it: the times, then the values. */
    public String series() {
        return Json.write(List.of(
                rates.stream().map(rate -> rate.until().getEpochSecond()).toList(),
                rates.stream().map(Past.Rate::rate).toList()));
    }
}

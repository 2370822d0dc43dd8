package io.tidemark.run.engine;

import io.tidemark.base.Refusal;
import io.tidemark.run.ledger.Ledger;
import io.tidemark.run.ledger.Past;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;

/** What a job has done, in amounts that fit a page however long it has run. */
@Singleton
public class History {
    private static final int GROUPS_OF_UNITS = 480;
    private static final int POINTS = 120;
    private static final Duration FINEST = Duration.ofSeconds(10);
    private static final Duration KEPT = Duration.ofDays(7);

    private final Ledger ledger;

    History(Ledger ledger) {
        this.ledger = ledger;
    }

    public List<Past.Run> runs(String job, int limit) {
        return ledger.read(() -> Past.runs(job, limit), List.of());
    }

    public List<Past.Units> units(String job) {
        return ledger.read(() -> Past.units(job, GROUPS_OF_UNITS), List.of());
    }

    public List<Past.Rate> throughput(String job, Duration span) {
        if (span.compareTo(FINEST) < 0 || span.compareTo(KEPT) > 0) {
            throw new Refusal("the span of throughput is from 10s to 7d");
        }
        Duration width = FINEST.multipliedBy(Math.ceilDiv(span.dividedBy(FINEST), POINTS));
        return ledger.read(() -> Past.rates(job, width, Math.toIntExact(span.dividedBy(width))), List.of());
    }
}

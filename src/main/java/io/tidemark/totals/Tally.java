package io.tidemark.totals;

import java.util.List;

/** What a run has done with how many days. Status shows it. */
record Tally(long sourceRows, long recomputed, long changed, long kept, long closed, long failed) {
    static final Tally NONE = new Tally(0, 0, 0, 0, 0, 0);

    /** A withheld day is counted when its turn comes. */
    Tally plus(List<Day> days) {
        List<Day> finished =
                days.stream().filter(day -> day.fate() != Day.Fate.WITHHELD).toList();
        return new Tally(
                sourceRows + finished.stream().mapToLong(Day::sourceRows).sum(),
                recomputed + finished.size(),
                changed + count(days, Day.Fate.REPLACED),
                kept + count(days, Day.Fate.KEPT),
                closed + count(days, Day.Fate.CLOSED),
                failed + count(days, Day.Fate.FAILED));
    }

    private static long count(List<Day> days, Day.Fate fate) {
        return days.stream().filter(day -> day.fate() == fate).count();
    }

    String summary(Bucket bucket) {
        return bucket.count(recomputed) + " recomputed, " + changed + " changed"
                + (kept > 0 ? ", " + kept + " older than source_keeps and left as they were" : "")
                + (closed > 0 ? ", " + closed + " closed and different" : "")
                + (failed > 0 ? ", " + failed + " failed" : "");
    }
}

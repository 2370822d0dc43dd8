package io.tidemark.totals;

import io.tidemark.run.Reject;
import io.tidemark.run.Step;
import java.time.LocalDate;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** What a totals job sets aside: days, by their label, and the rows that have no day. */
final class Rejects {
    static final String NO_DAY = "no day";

    private Rejects() {}

    /** Rejects the days that are set aside. A waiver holds for as long as a day differs in the same way. */
    static void stage(Rollup rollup, List<Day> days, Step step) {
        stage(
                step,
                days.stream()
                        .filter(Day::isSetAside)
                        .map(day -> of(rollup, day))
                        .toList());
    }

    private static void stage(Step step, List<Reject> rejects) {
        if (!rejects.isEmpty()) {
            Set<Reject> waived = step.waived(rejects.stream().map(Reject::key).toList());
            rejects.stream().filter(reject -> !waived.contains(reject)).forEach(step::reject);
        }
    }

    private static Reject of(Rollup rollup, Day day) {
        LocalDate date = rollup.days().dateOf(day.key());
        String cause = day.fate() == Day.Fate.CLOSED
                ? "it is closed, and the source now gives other totals; to apply them: tidemark run %s --from %s --to %s"
                        .formatted(rollup.definition().name(), date, date)
                : day.cause();
        return new Reject(
                rollup.days().label(day.key()), String.join(", ", day.columns()), cause, String.valueOf(day.digest()));
    }

    static void checkDayless(Rollup rollup, Step step) {
        long rows = rollup.database().transaction(rollup.source()::daylessRows);
        if (rows > 0) {
            String cause = String.format(
                    Locale.ROOT,
                    "%,d rows are in no total: their day is NULL or outside the years 2 to 9998; date them, or leave them out with where",
                    rows);
            stage(step, List.of(new Reject(NO_DAY, rollup.spec().day(), cause, "")));
        } else {
            step.resolve(NO_DAY);
        }
    }
}

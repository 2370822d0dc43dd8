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

    /** Rejects those of the days that are set aside. */
    static void stage(Rollup rollup, List<Day> days, Step step) {
        unwaived(rollup, days, step).forEach(day -> step.reject(of(rollup, day)));
    }

    /** Those that are set aside and not waived. A waiver holds for as long as a day differs in the same way. */
    static List<Day> unwaived(Rollup rollup, List<Day> days, Step step) {
        List<Day> aside = days.stream().filter(Day::isSetAside).toList();
        if (aside.isEmpty()) {
            return aside;
        }
        Set<Reject> waived = step.waived(
                aside.stream().map(day -> rollup.days().label(day.key())).toList());
        return aside.stream().filter(day -> !waived.contains(of(rollup, day))).toList();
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
        long rows = rollup.database().statement(rollup.source()::daylessRows);
        String cause = String.format(
                Locale.ROOT,
                "%,d rows are in no total: their day is NULL or outside the years 2 to 9998; date them, or leave them out with where",
                rows);
        Reject reject = new Reject(NO_DAY, rollup.spec().day(), cause, "");
        if (rows > 0 && !step.waived(List.of(NO_DAY)).contains(reject)) {
            step.reject(reject);
        } else {
            step.resolve(NO_DAY);
        }
    }
}

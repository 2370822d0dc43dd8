package io.tidemark.run.ledger;

import io.tidemark.base.Json;
import io.tidemark.base.Secrets;
import io.tidemark.run.Activity;
import io.tidemark.run.Reject;
import io.tidemark.run.Unit;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a step has staged, to be stored in one transaction. Not thread-safe. */
public final class Changes {
    private record NoteKey(String job, String name) {}

    private final List<Unit> units = new ArrayList<>();
    private final Map<String, Reject> rejects = new LinkedHashMap<>();
    private final Set<String> resolved = new HashSet<>();
    private final Map<NoteKey, Optional<String>> notes = new LinkedHashMap<>();
    private @Nullable String cursor;
    private @Nullable Activity activity;
    private @Nullable Long expected;
    private long rows;

    public Optional<String> cursor() {
        return Optional.ofNullable(cursor);
    }

    public void advance(Object next) {
        cursor = Json.write(next);
    }

    public void count(long more) {
        rows += more;
    }

    public void expect(long total) {
        expected = total;
    }

    public void add(Unit unit) {
        units.add(unit);
    }

    public void reject(Reject reject) {
        rejects.put(reject.key(), reject);
    }

    /** A reject that the same step stages for this key stands, whichever came first. */
    public void resolve(String key) {
        resolved.add(key);
    }

    public void note(String job, String name, Optional<Object> value) {
        notes.put(new NoteKey(job, name), value.map(Json::write));
    }

    public void report(Activity now) {
        activity = now;
    }

    public boolean hasUnits() {
        return !units.isEmpty();
    }

    public boolean hasRejects() {
        return !rejects.isEmpty();
    }

    public boolean isEmpty() {
        return cursor == null
                && activity == null
                && expected == null
                && rows == 0
                && units.isEmpty()
                && rejects.isEmpty()
                && resolved.isEmpty()
                && notes.isEmpty();
    }

    /** Stores them. An errand's unit has no run, whose progress it therefore leaves alone. */
    public void applyTo(JobRow job, UnitRow unit) {
        // Statements come first: each sends the entities' changes so far, which then cost a second update.
        notes.forEach((key, value) -> value.ifPresentOrElse(
                json -> NoteTable.put(key.job(), key.name(), json), () -> NoteTable.remove(key.job(), key.name())));
        Rejects.change(job, rejects.values(), resolved);
        if (unit.run != null) {
            applyToRun(job, RunRow.get(unit.run), unit);
        }
        cursor().ifPresent(json -> unit.cursor = json);
    }

    private void applyToRun(JobRow job, RunRow run, UnitRow unit) {
        UnitRow.add(run, units);
        if (rows != 0) {
            job.count(rows);
            run.rows += rows;
            unit.rows += rows;
        }
        if (expected != null) {
            run.expected = expected;
        }
        if (activity != null) {
            run.activity = describe(activity);
        }
    }

    public static String describe(Activity activity) {
        return Json.write(new Activity(
                activity.phase(), Secrets.hide(activity.message()), activity.fraction(), activity.detail()));
    }
}

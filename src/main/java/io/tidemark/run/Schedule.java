package io.tidemark.run;

import com.cronutils.model.CronType;
import com.cronutils.model.definition.CronDefinitionBuilder;
import com.cronutils.model.time.ExecutionTime;
import com.cronutils.parser.CronParser;
import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import io.tidemark.base.Durations;
import io.tidemark.base.Refusal;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Locale;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** Five-field cron, or {@code every 30s}. Its slots are the same instants on every replica. */
public final class Schedule {
    private final String text;
    private final BiFunction<Instant, ZoneId, Optional<Instant>> next;

    private Schedule(String text, BiFunction<Instant, ZoneId, Optional<Instant>> next) {
        this.text = text;
        this.next = next;
    }

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public static Schedule parse(String text) {
        String plain = text.strip().toLowerCase(Locale.ROOT);
        return plain.startsWith("every ") ? every(plain) : cron(plain);
    }

    /** The first slot later than the given time. */
    public Instant after(Instant time, ZoneId zone) {
        return next.apply(time, zone).orElse(Instant.MAX);
    }

    private static Schedule every(String text) {
        Duration interval = Durations.parse(text.substring("every ".length()));
        if (interval.toSeconds() < 1) {
            throw new Refusal("'" + text + "' is too often: the shortest interval is 1s");
        }
        long millis = interval.toMillis();
        return new Schedule(
                text, (time, _) -> Optional.of(Instant.ofEpochMilli((time.toEpochMilli() / millis + 1) * millis)));
    }

    private static Schedule cron(String text) {
        ExecutionTime times;
        try {
            times = ExecutionTime.forCron(
                    new CronParser(CronDefinitionBuilder.instanceDefinitionFor(CronType.UNIX)).parse(text));
        } catch (IllegalArgumentException e) {
            throw new Refusal("'" + text + "' is not a schedule: write five cron fields like 0 * * * *, or every 30s");
        }
        boolean everyHour = text.split("\\s+", -1)[1].equals("*");
        Schedule schedule = new Schedule(
                text,
                (time, zone) -> everyHour ? nextOnTheClock(times, time, zone) : nextOnTheCalendar(times, time, zone));
        if (schedule.after(Instant.EPOCH, ZoneOffset.UTC).equals(Instant.MAX)) {
            throw new Refusal("the schedule '" + text + "' names a day that never comes");
        }
        return schedule;
    }

    /** Runs on through the hour that a change of clocks repeats, by asking at one fixed offset at a time. */
    private static Optional<Instant> nextOnTheClock(ExecutionTime times, Instant time, ZoneId zone) {
        Instant from = time;
        ZoneOffset offset = zone.getRules().getOffset(time);
        for (var change = zone.getRules().nextTransition(time);
                ;
                change = zone.getRules().nextTransition(change.getInstant())) {
            Optional<Instant> slot = times.nextExecution(from.atZone(offset)).map(next -> next.toInstant());
            if (change == null || slot.isEmpty() || slot.get().isBefore(change.getInstant())) {
                return slot;
            }
            from = change.getInstant().minusSeconds(1);
            offset = change.getOffsetAfter();
        }
    }

    /** A named hour comes once a day: not twice when it is repeated, and right after the gap when it is skipped. */
    private static Optional<Instant> nextOnTheCalendar(ExecutionTime times, Instant time, ZoneId zone) {
        return Stream.iterate(
                        times.nextExecution(time.atZone(zone).withZoneSameLocal(ZoneOffset.UTC)),
                        Optional::isPresent,
                        wall -> wall.flatMap(times::nextExecution))
                .map(wall -> wall.orElseThrow().toLocalDateTime().atZone(zone).toInstant())
                .filter(time::isBefore)
                .findFirst();
    }

    @JsonValue
    @Override
    public String toString() {
        return text;
    }
}

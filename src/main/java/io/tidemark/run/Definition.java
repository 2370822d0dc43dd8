package io.tidemark.run;

import java.time.ZoneId;
import java.util.Optional;
import java.util.function.Function;

/**
 * One entry of the job file.
 *
 * @param others finds another job of the same file by name, or refuses
 */
public record Definition<S extends Record>(
        String name,
        String kind,
        Optional<Schedule> schedule,
        ZoneId zone,
        boolean enabled,
        Optional<Audit> verify,
        S spec,
        Function<String, Job> others) {

    /** The {@code verify} key: a verification that {@code serve} repeats. */
    public record Audit(Schedule schedule, Optional<Boolean> repair) {}
}

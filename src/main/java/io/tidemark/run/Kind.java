package io.tidemark.run;

/**
 * A kind of job. Each is one CDI bean in a package of its own.
 *
 * @param <S> the record that the kind's keys in the job file are bound to, {@code changed_at} to {@code changedAt}. A
 *     component that is not {@code Optional}, a list or a map is a required key; a missing list or map is empty, and
 *     one value stands for a list of one. {@code Duration} is read as {@code 180d}. The record's constructor may throw
 *     a {@code Refusal}, which is shown with its line.
 */
public interface Kind<S extends Record> {
    /** The value of {@code kind:} in the job file. */
    String name();

    Class<S> spec();

    /** Cheap, and touches no store. */
    Job job(Definition<S> definition);

    /**
     * Clears up after dead owners and removes what has expired. Called before any job's run and every few seconds
     * under {@code serve}, so with nothing to do it reads only the notes and needs no other store's setting.
     */
    default void tidy(Notes notes) {}
}

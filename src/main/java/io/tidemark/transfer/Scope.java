package io.tidemark.transfer;

import io.tidemark.postgres.PgSql;
import io.tidemark.run.Retention;
import java.time.Instant;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Which rows of a PostgreSQL table a job delivers, and which it may take the source's word for.
 *
 * @param timeColumn tells a row's age, for {@code since} and {@code keeps}
 * @param since the age of the oldest row that is delivered
 * @param keeps absent unless the operator has said how long the source keeps its rows
 */
public record Scope(
        Optional<String> where, Optional<String> timeColumn, Optional<Instant> since, Optional<Retention> keeps) {

    /** Holds for the rows that are delivered. */
    public String condition() {
        return Stream.of(where.map(PgSql::expression), since.flatMap(this::notBefore))
                .flatMap(Optional::stream)
                .reduce((first, second) -> first + " AND " + second)
                .orElse("true");
    }

    /** Holds for the rows that are young enough both to be delivered and to be in the source still. */
    String recent() {
        return Stream.of(since, keeps.flatMap(Retention::span).map(Instant.now()::minus))
                .flatMap(Optional::stream)
                .map(time -> notBefore(time).orElse("NULL"))
                .reduce("true", (first, second) -> first + " AND " + second);
    }

    private Optional<String> notBefore(Instant time) {
        return timeColumn.map(column -> PgSql.name(column) + " >= " + PgSql.literal(time.toString()) + "::timestamptz");
    }
}

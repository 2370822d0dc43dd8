package io.tidemark.totals;

import io.tidemark.postgres.PgSql;
import io.tidemark.totals.Source.Term;
import java.util.Optional;
import java.util.Set;

/**
 * A column of the target and the expression that fills it.
 *
 * @param alias its name inside our statements
 * @param type the column's
 * @param exists false if the column has yet to be added
 */
record Field(String alias, Term term, String type, boolean exists) {
    private static final Set<String> EXACT_AMOUNTS =
            Set.of("smallint", "integer", "bigint", "numeric", "money", "interval");

    String name() {
        return term.name();
    }

    String column() {
        return PgSql.name(name());
    }

    /** The stored value. */
    String stored() {
        return exists ? column() : cast("NULL");
    }

    String cast(String value) {
        return "CAST(" + value + " AS " + type + ")";
    }

    boolean isAmount() {
        return EXACT_AMOUNTS.contains(term.type()) || tolerance().isPresent();
    }

    /** A floating-point sum depends on the order of its rows, so its last digits are no difference. */
    Optional<String> tolerance() {
        return switch (term.type()) {
            case "double precision" -> Optional.of("1e-12");
            case "real" -> Optional.of("1e-6");
            default -> Optional.empty();
        };
    }

    /** Whether two values of one type differ. Those that are no amounts may lack an equality, but all have a text. */
    String differs(String one, String other) {
        String distinct =
                (isAmount() ? "%s IS DISTINCT FROM %s" : "%s::text IS DISTINCT FROM %s::text").formatted(one, other);
        return tolerance()
                .map(share ->
                        "(%s AND (abs(%2$s::float8 - %3$s::float8) <= %4$s * least(abs(%2$s::float8), abs(%3$s::float8))) IS NOT TRUE)"
                                .formatted(distinct, one, other, share))
                .orElse(distinct);
    }

    /** Whether the column would round or cut the value; empty if it cannot, or only to a timestamp's precision. */
    Optional<String> alters(String value) {
        if (type.equals(term.type())
                || (type.startsWith("timestamp") && term.type().startsWith("timestamp"))) {
            return Optional.empty();
        }
        return Optional.of(differs("CAST(" + cast(value) + " AS " + term.type() + ")", value));
    }
}

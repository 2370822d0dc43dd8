package io.tidemark.webhook;

import com.google.common.primitives.Longs;
import io.tidemark.base.Refusal;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** The types that rows are looked up by. Each can be checked here, so that a bad key never fails a whole look-up. */
enum KeyType {
    INTEGER("bigint", "a whole number"),
    UUID("uuid", "a UUID"),
    TEXT("text", "a text with no NUL character");

    private static final Pattern UUID_FORM = Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");

    private final String sql;
    private final String description;

    KeyType(String sql, String description) {
        this.sql = sql;
        this.description = description;
    }

    static KeyType of(PgTable table, String column) {
        String type = table.requireColumn(column).type();
        return switch (type.replaceFirst("\\(.*", "")) {
            case "smallint", "integer", "bigint" -> INTEGER;
            case "uuid" -> UUID;
            case "text", "character varying" -> TEXT;
            default ->
                throw new Refusal("%s.%s is of type %s; cast it to an integer, uuid or text in a view"
                        .formatted(table.sql(), column, type));
        };
    }

    String description() {
        return description;
    }

    /** A condition on the column that takes an array of keys. */
    String isAnyOf(String column) {
        return PgSql.name(column) + " = ANY (?::" + sql + "[])";
    }

    /** The key as PostgreSQL prints it; empty if it is not of this type. */
    Optional<String> canonical(String key) {
        return switch (this) {
            case INTEGER -> Optional.ofNullable(Longs.tryParse(key)).map(String::valueOf);
            case UUID -> Optional.of(key.toLowerCase(Locale.ROOT)).filter(UUID_FORM.asMatchPredicate());
            case TEXT -> Optional.of(key).filter(text -> text.indexOf(0) < 0);
        };
    }
}

package io.tidemark.clickhouse;

import com.clickhouse.data.ClickHouseFormat;
import io.tidemark.base.Refusal;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A column of a {@link Block}.
 *
 * @param fallback holds the value that stands for NULL, if the column declares a constant default
 * @param serverDefault NULL travels as it is, and ClickHouse works out the column's default
 */
public record Field(String name, ChType type, @Nullable Vector fallback, boolean serverDefault) {
    private static final Pattern CONSTANT =
            Pattern.compile("(?:'(?:[^'\\\\]|\\\\.)*+'|[-+\\d.,\\s()\\[\\]]|true|false|CAST\\(|to[A-Z]\\w*\\()++");

    /** Refuses a type that cannot be written exactly. */
    public static Field of(ClickHouse clickHouse, ChTable.Column column, boolean mayBeNull) {
        ChType type = ChType.parse(column.type());
        Field plain = new Field(column.name(), type, null, false);
        Vector value = plain.newVector();
        if (!mayBeNull || type.isNullable() || !column.defaultKind().equals("DEFAULT")) {
            return plain;
        }
        if (!CONSTANT.matcher(column.defaultExpression()).matches()) {
            return type.isArray()
                    ? plain
                    : new Field(column.name(), ChType.parse("Nullable(" + type.bare() + ")"), null, true);
        }
        String sql = "SELECT CAST(CAST(%s, %s), %s)"
                .formatted(column.defaultExpression(), ChSql.literal(column.type()), ChSql.literal(value.wireType()));
        return clickHouse.stream(Statement.of(sql), ClickHouseFormat.RowBinary, in -> {
            value.read(new Incoming(in));
            return new Field(column.name(), type, value, false);
        });
    }

    /** ClickHouse takes JSON apart and prints it anew, so its text says nothing about what was sent. */
    public boolean isComparable() {
        return !type.toString().matches("(\\w+\\()*JSON\\b.*");
    }

    Vector newVector() {
        Vector vector = Vector.of(type)
                .orElseThrow(() -> new Refusal("column " + name + " has the type " + type
                        + ", which cannot be written exactly; fill a String column, and derive this one from it"));
        if (fallback != null) {
            vector.fallBackOn(fallback);
        }
        return vector;
    }
}

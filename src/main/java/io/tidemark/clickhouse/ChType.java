package io.tidemark.clickhouse;

import java.util.ArrayList;
import java.util.List;

/** A type as the catalog spells it, taken apart one level: {@code Decimal(10, 2)} has the arguments 10 and 2. */
public record ChType(String name, List<String> arguments) {
    public static ChType parse(String sql) {
        int open = sql.indexOf('(');
        if (open < 0) {
            return new ChType(sql, List.of());
        }
        List<String> arguments = new ArrayList<>();
        int start = open + 1;
        int depth = 0;
        char quote = 0;
        for (int i = start; depth >= 0; i++) {
            char next = sql.charAt(i);
            if (next == '\\') {
                i++;
            } else if (quote != 0) {
                quote = next == quote ? 0 : quote;
            } else if (next == '\'' || next == '`') {
                quote = next;
            } else {
                depth += next == '(' || next == '[' ? 1 : next == ')' || next == ']' ? -1 : 0;
                if (depth < 0 || (depth == 0 && next == ',')) {
                    arguments.add(sql.substring(start, i).strip());
                    start = i + 1;
                }
            }
        }
        return new ChType(sql.substring(0, open), List.copyOf(arguments));
    }

    /** What a {@code Nullable}, {@code LowCardinality} or {@code Array} holds. */
    public ChType inner() {
        return parse(arguments.getFirst());
    }

    /** The type without {@code Nullable} and {@code LowCardinality} around it. */
    public ChType bare() {
        return name.equals("Nullable") || name.equals("LowCardinality") ? inner().bare() : this;
    }

    public boolean isNullable() {
        return name.equals("Nullable") || (name.equals("LowCardinality") && inner().isNullable());
    }

    public boolean isArray() {
        return name.equals("Array");
    }

    public int number(int argument) {
        return Integer.parseInt(arguments.get(argument));
    }

    /** The decimal places of a second that a type of time keeps; -1 for a date. */
    public int secondDigits() {
        ChType time = bare();
        return time.name.equals("DateTime64") ? time.number(0) : time.name.equals("DateTime") ? 0 : -1;
    }

    @Override
    public String toString() {
        return arguments.isEmpty() ? name : name + "(" + String.join(", ", arguments) + ")";
    }
}

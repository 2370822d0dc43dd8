package io.tidemark.run;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import io.tidemark.base.Refusal;

/** The key {@code max_removed}: how much of a target a rebuild, audit or repair may remove without {@code --force}. */
public record RemovalLimit(double percent) {
    public static final RemovalLimit DEFAULT = new RemovalLimit(5);

    private static final long ALWAYS_ALLOWED = 100;

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public static RemovalLimit parse(String text) {
        if (!text.matches("(100|\\d{1,2}(\\.\\d+)?) ?%")) {
            throw new Refusal("'" + text + "' is not a share: write it like 5%");
        }
        return new RemovalLimit(Double.parseDouble(text.replace("%", "")));
    }

    /** Refuses the removal of so many of the table's rows, unless the options force it. */
    public void check(String table, long removed, long rows, Options options) {
        if (removed > ALWAYS_ALLOWED && removed * 100.0 > rows * percent && !options.has("force")) {
            throw new Refusal(
                    "this would remove %,d of the %,d rows of %s, over max_removed (%s); if that is right, repeat with --force"
                            .formatted(removed, rows, table, this));
        }
    }

    @JsonValue
    @Override
    public String toString() {
        return (percent + "%").replace(".0%", "%");
    }
}

package io.tidemark.run;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.List;
import java.util.Locale;

/**
 * The result of comparing a target with its source.
 *
 * @param compared rows compared
 * @param differing keys, days or partitions found to differ
 * @param repaired how many of them were put right
 * @param differences the first {@link #LISTED} of them
 */
public record Verdict(long compared, long differing, long repaired, List<Difference> differences) {
    public static final int LISTED = 100;

    public enum Type {
        MISSING,
        STRAY,
        CHANGED;

        /** Also what the API's description lists. */
        @JsonValue
        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** The key is a row's key, a day or a partition. The columns are those that changed. */
    public record Difference(Type type, String key, List<String> columns) {}

    /** The differences that remain. */
    public long drift() {
        return differing - repaired;
    }
}

package io.tidemark.base;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Helps with a mistyped name. */
public final class Spelling {
    private Spelling() {}

    /** The end of an error message: {@code ; did you mean NEAREST?}, or nothing if no name is known. */
    public static String hint(String typed, Collection<String> known) {
        LevenshteinDistance distance = LevenshteinDistance.getDefaultInstance();
        String lower = typed.toLowerCase(Locale.ROOT);
        return known.stream()
                .min(Comparator.comparing((String name) -> distance.apply(lower, name.toLowerCase(Locale.ROOT))))
                .map(nearest -> "; did you mean " + nearest + "?")
                .orElse("");
    }
}

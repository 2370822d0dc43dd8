package io.tidemark.rebuild;

import java.util.Locale;

/** The phases of a rebuild, in order. Status shows them as {@link #toString} spells them. */
public enum Phase {
    CUT,
    FILL,
    REVIEW,
    ASSEMBLE,
    READY,
    SWAP,
    CHECK,
    CLEAN,
    DOWNSTREAM,
    DONE;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}

package io.tidemark.totals;

import java.util.List;

/**
 * The exceptions to how days are treated.
 *
 * @param filling the target is being filled, so a closed day with no totals gets them
 * @param reopened closed days that the operator asked to have recomputed
 * @param removing days may lose groups
 */
record Rules(boolean filling, List<Span> reopened, boolean removing) {
    static final Rules STRICT = new Rules(false, List.of(), false);
}

package io.tidemark.sync;

import java.util.List;

/**
 * Rows of a feed that were read together.
 *
 * @param keys the source's, each once, as the texts of their columns
 * @param last the last row's place in the order of a {@link Walk}
 * @param receipt empty unless the rows are events
 */
record Changes(int rows, List<List<String>> keys, List<String> last, Receipt receipt) {
    static final Changes NONE = new Changes(0, List.of(), List.of(), new Receipt());

    boolean isEmpty() {
        return rows == 0;
    }
}

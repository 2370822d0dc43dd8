package io.tidemark.sync;

import java.util.List;

/**
 * A row of a feed.
 *
 * @param key the source's, as the texts of its columns
 * @param position its place in the order of a {@link Walk}
 * @param receipt what the feed needs to acknowledge it
 */
record Change(List<String> key, List<String> position, List<String> receipt) {}

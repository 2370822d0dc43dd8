package io.tidemark.sync;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * One walk through a feed, which ends however busy the source is.
 *
 * @param order the columns that it walks by; kept here, since the feed may choose others before the pass is over
 * @param filter for the feed's rows, in SQL; empty if it takes all that there are
 * @param mark where {@code changed_at} stands once the pass is complete
 * @param whole false if it leaves most of the margin of {@code changed_at} to a later one
 */
record Pass(Instant began, List<String> order, String filter, Optional<ChangedAtFeed.Mark> mark, boolean whole) {}

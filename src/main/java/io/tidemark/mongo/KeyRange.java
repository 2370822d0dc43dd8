package io.tidemark.mongo;

import org.jspecify.annotations.Nullable;

/** A stretch of an index, from one position up to but excluding another. Null is the index's own start or end. */
public record KeyRange(@Nullable Position from, @Nullable Position until) {
    public static final KeyRange ALL = new KeyRange(null, null);
}

package io.tidemark.webhook;

/**
 * A limit that endpoints share so that slow ones cannot take it all. Listed endpoints get equal parts. Where their
 * number is open, each may hold a quarter of what is still free.
 */
final class Share {
    private final long limit;
    private final int parties;
    private long used;

    /** @param parties 0 if their number is open */
    Share(long limit, int parties) {
        this.limit = limit;
        this.parties = parties;
    }

    /** Whether an endpoint that holds this much may take more. */
    boolean allows(long held) {
        return hasRoom() && (parties == 0 ? held * 4 < limit - used : held < Math.max(1, limit / parties));
    }

    boolean hasRoom() {
        return used < limit;
    }

    long used() {
        return used;
    }

    void add(long amount) {
        used += amount;
    }
}

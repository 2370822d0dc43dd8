package io.tidemark.clickhouse;

/** A value that its column cannot hold unchanged. The message is the cause that its reject shows. */
public final class Misfit extends RuntimeException {
    public Misfit(String cause) {
        super(cause, null, false, false);
    }
}

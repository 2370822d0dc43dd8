package io.tidemark.base;

/** Bad settings, or work that cannot be done exactly. The message names the cause and the way out. Exit code 2. */
public final class Refusal extends RuntimeException {
    public Refusal(String message) {
        super(message);
    }
}

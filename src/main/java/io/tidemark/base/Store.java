package io.tidemark.base;

/** A server that Tidemark talks to. */
public interface Store {
    /** As the health report calls it. */
    String name();

    Setting setting();

    /** Returns if the server answers, and throws a {@link Fault} if not. */
    void ping();
}

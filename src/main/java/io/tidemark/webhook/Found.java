package io.tidemark.webhook;

import java.util.function.Function;

/** What a look-up made of one key. */
sealed interface Found<T> {
    record Present<T>(T value) implements Found<T> {}

    record Missing<T>() implements Found<T> {}

    /** Asking again would not help. */
    record Broken<T>(String cause) implements Found<T> {}

    /** The batch was full before this key's turn. */
    record Deferred<T>() implements Found<T> {}

    /** Goes on with a value that is present. */
    default <U> Found<U> then(Function<T, Found<U>> next) {
        return switch (this) {
            case Present<T>(T value) -> next.apply(value);
            case Missing<T> _ -> new Missing<>();
            case Broken<T>(String cause) -> new Broken<>(cause);
            case Deferred<T> _ -> new Deferred<>();
        };
    }
}

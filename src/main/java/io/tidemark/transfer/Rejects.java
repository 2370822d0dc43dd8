package io.tidemark.transfer;

import io.tidemark.base.Json;
import io.tidemark.run.Reject;
import java.util.List;

/** Rejects of rows that are known by the texts of their key's columns. */
public final class Rejects {
    /** The key of the one reject that stands for all rows with a NULL in theirs. */
    static final String KEYLESS = "(no key)";

    private Rejects() {}

    public static Reject of(List<String> key, String column, String cause) {
        return new Reject(name(key), column, cause, Json.write(key));
    }

    /** The key as an operator reads it: {@code 17}, or {@code (17, "a, b")}. Different keys read differently. */
    public static String name(List<String> key) {
        List<String> parts = key.stream()
                .map(part -> part.contains("\0") || (key.size() > 1 && part.matches("(?s).*[,\"].*"))
                        ? Json.write(part)
                        : part)
                .toList();
        return parts.size() == 1 ? parts.getFirst() : "(" + String.join(", ", parts) + ")";
    }

    public static List<String> keyOf(Reject reject) {
        return List.of(Json.read(reject.payload(), String[].class));
    }
}

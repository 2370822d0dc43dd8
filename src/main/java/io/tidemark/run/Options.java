package io.tidemark.run;

import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * What the operator asked of one run, by flag name in snake_case: {@code force}, {@code from}, {@code no_swap}. Stored
 * with the run. Options given when an unfinished run is resumed are laid over those that it has.
 */
public record Options(Map<String, String> values) {
    public static final Options NONE = new Options(Map.of());

    public boolean has(String name) {
        return values.containsKey(name);
    }

    public Optional<String> get(String name) {
        return Optional.ofNullable(values.get(name));
    }

    /** What a job that this run asks for inherits. */
    public Options passedOn() {
        return has("force") ? NONE.with("force", "true") : NONE;
    }

    public Options with(String name, String value) {
        return with(new Options(Map.of(name, value)));
    }

    public Options with(Options newer) {
        Map<String, String> merged = new TreeMap<>(values);
        merged.putAll(newer.values);
        return new Options(merged);
    }
}

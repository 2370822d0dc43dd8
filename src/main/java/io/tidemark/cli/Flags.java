package io.tidemark.cli;

import io.tidemark.run.Options;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The flags that were given, as job keys or run options. */
final class Flags {
    private final Map<String, Object> given = new LinkedHashMap<>();

    /** Leaves out a flag that is absent or empty. */
    Flags add(String name, @Nullable Object value) {
        if (value != null
                && !(value instanceof Collection<?> list && list.isEmpty())
                && !(value instanceof Map<?, ?> map && map.isEmpty())) {
            given.put(name, value);
        }
        return this;
    }

    /** Leaves out a switch that is off. */
    Flags set(String name, boolean on) {
        return add(name, on ? "true" : null);
    }

    Map<String, Object> asKeys() {
        return given;
    }

    Options asOptions() {
        Options options = Options.NONE;
        for (Map.Entry<String, Object> flag : given.entrySet()) {
            options = options.with(flag.getKey(), flag.getValue().toString());
        }
        return options;
    }
}

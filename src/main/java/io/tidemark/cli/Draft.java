package io.tidemark.cli;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One job of the starter file. Names from the catalogs stay text, in values and in comments. */
final class Draft {
    private static final Pattern PLAIN = Pattern.compile("(?i)(?!(null|true|false)$)[a-z_][\\w.]*( [\\w.]+)*");
    private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{C}\\p{Zl}\\p{Zp}]");

    private final String name;
    private final String purpose;
    private final Map<String, Object> keys = new LinkedHashMap<>();
    private final List<String> lines = new ArrayList<>();
    private @Nullable String obstacle;

    Draft(String name, String kind, String purpose) {
        this.name = name;
        this.purpose = purpose;
        key("kind", kind);
    }

    Draft key(String key, String value) {
        keys.put(key, value);
        return line(key + ": " + scalar(value));
    }

    /** YAML as it stands, which the check by {@code plan} does not see. */
    Draft line(String yaml) {
        lines.add(yaml);
        return this;
    }

    /** Writes the job as a comment, under this reason. */
    Draft disable(String reason) {
        obstacle = reason;
        return this;
    }

    String name() {
        return name;
    }

    Map<String, Object> keys() {
        return keys;
    }

    boolean isActive() {
        return obstacle == null;
    }

    String yaml() {
        String margin = obstacle == null ? "  " : "  # ";
        return comment(purpose)
                + (obstacle == null ? "" : comment(obstacle))
                + margin + name + ":\n"
                + lines.stream().map(line -> margin + "  " + line + "\n").collect(Collectors.joining());
    }

    static String scalar(String value) {
        if (PLAIN.matcher(value).matches()) {
            return value;
        }
        String escaped = value.replace("\\", "\\\\").replace("\"", "\\\"").replace("${", "$${");
        return '"'
                + UNPRINTABLE
                        .matcher(escaped)
                        .replaceAll(found -> Matcher.quoteReplacement(
                                "\\U%08x".formatted(found.group().codePointAt(0))))
                + '"';
    }

    private static String comment(String text) {
        return "  # " + UNPRINTABLE.matcher(text).replaceAll(" ") + "\n";
    }
}

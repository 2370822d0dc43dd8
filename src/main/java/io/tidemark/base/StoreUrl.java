package io.tidemark.base;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A store's URL with its login taken out and decoded. {@link java.net.URI} would not do: people leave {@code @},
 * {@code /} and {@code #} unescaped in passwords, and PostgreSQL takes several hosts.
 *
 * @param hosts {@code host:port}, or several with commas
 * @param path without its leading slash, still encoded
 * @param query without its question mark, still encoded
 */
public record StoreUrl(String scheme, String user, String password, String hosts, String path, String query) {
    private static final Pattern PARTS = Pattern.compile("(?<scheme>[\\w:+]+?)://"
            + "(?:(?<user>[^:/?]*)(?::(?!\\d*/[^@]*\\?)(?<password>.*))?@)?"
            + "(?<hosts>(?:(?:[\\w.-]+|\\[[\\p{XDigit}:.]+])(?::\\d{1,5})?,?)+)"
            + "(?:/(?<path>[^?]*))?(?:\\?(?<query>.*))?");

    /** Reads a required setting. Its password becomes a known secret. */
    public static StoreUrl of(Setting setting, String... schemes) {
        return parse(setting, setting.required(), schemes);
    }

    static StoreUrl parse(Setting setting, String text, String... schemes) {
        Matcher parts = PARTS.matcher(text);
        if (!parts.matches() || !List.of(schemes).contains(part(parts, "scheme").toLowerCase(Locale.ROOT))) {
            throw setting.invalid("is not a " + String.join(" or ", schemes) + " URL");
        }
        try {
            return new StoreUrl(
                    part(parts, "scheme").toLowerCase(Locale.ROOT),
                    decode(part(parts, "user")),
                    Secrets.register(decode(part(parts, "password"))),
                    part(parts, "hosts"),
                    part(parts, "path"),
                    part(parts, "query"));
        } catch (IllegalArgumentException e) {
            throw setting.invalid("has a % in its login that is no escape: write it as %25");
        }
    }

    public static String decode(String text) {
        return URLDecoder.decode(text.replace("+", "%2B"), StandardCharsets.UTF_8);
    }

    private static String part(Matcher parts, String name) {
        return Objects.toString(parts.group(name), "");
    }

    @Override
    public String toString() {
        return scheme + "://" + hosts + "/" + path;
    }
}

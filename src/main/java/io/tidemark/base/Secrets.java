package io.tidemark.base;

import com.google.common.base.Throwables;
import java.util.Comparator;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.regex.Pattern;

/** Keeps passwords and keys out of every text that leaves the process. */
public final class Secrets {
    /** A shorter value would blank out ordinary words, which also tells a reader what it is. */
    private static final int SHORTEST = 6;

    private static final Pattern LOGIN_IN_URL = Pattern.compile("(://[^\\s:/]*:)\\S*@");

    /** Longest first, or hiding a secret that is part of another would leave the rest of that one to be read. */
    private static final Set<String> KNOWN = new ConcurrentSkipListSet<>(
            Comparator.comparingInt(String::length).reversed().thenComparing(Comparator.naturalOrder()));

    private Secrets() {}

    /** Marks a value as secret and returns it. */
    public static String register(String secret) {
        if (secret.length() >= SHORTEST) {
            KNOWN.add(secret);
        }
        return secret;
    }

    public static String hide(String text) {
        String hidden = LOGIN_IN_URL.matcher(text).replaceAll("$1***@");
        for (String secret : KNOWN) {
            hidden = hidden.replace(secret, "***");
        }
        return hidden;
    }

    /** What to show an operator of any failure: its cause, with no stack trace and no secret. */
    public static String describe(Throwable failure) {
        boolean ours = failure instanceof Fault || failure instanceof Refusal;
        return hide(
                ours
                        ? String.valueOf(failure.getMessage())
                        : Throwables.getRootCause(failure).toString());
    }
}

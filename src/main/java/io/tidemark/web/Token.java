package io.tidemark.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.common.primitives.Longs;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;

/** The secret that opens the API, and the passes that it signs for browsers. Any replica can check a pass. */
final class Token {
    static final Duration PASS_LASTS = Duration.ofDays(14);

    private final String secret;

    Token(String secret) {
        this.secret = secret;
    }

    boolean is(String offered) {
        return same(offered, secret);
    }

    /** A cookie's value. Unlike the token it expires, and works as no bearer header. */
    String issuePass(Instant now) {
        return passUntil(now.plus(PASS_LASTS).getEpochSecond());
    }

    boolean accepts(String pass, Instant now) {
        Long expiry = Longs.tryParse(pass.split("\\.", 2)[0]);
        return expiry != null && expiry > now.getEpochSecond() && same(pass, passUntil(expiry));
    }

    private String passUntil(long expiry) {
        return expiry + "." + Hashing.hmacSha256(secret.getBytes(UTF_8)).hashString("pass until " + expiry, UTF_8);
    }

    private static boolean same(String offered, String expected) {
        return MessageDigest.isEqual(offered.getBytes(UTF_8), expected.getBytes(UTF_8));
    }
}

package io.tidemark.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import io.tidemark.base.Refusal;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Stream;

/** Where calls go, and the keys that sign them as Standard Webhooks prescribes. Messages never quote either. */
final class Endpoint {
    static final String SECRET_PREFIX = "whsec_";

    private final URI url;
    private final List<HashFunction> keys;

    private Endpoint(URI url, List<HashFunction> keys) {
        this.url = url;
        this.keys = keys;
    }

    /** Blank secrets are left out. */
    static Endpoint of(String url, String... secrets) {
        return new Endpoint(
                parse(url),
                Stream.of(secrets)
                        .filter(secret -> !secret.isBlank())
                        .map(Endpoint::key)
                        .toList());
    }

    private static URI parse(String text) {
        try {
            URI url = new URI(new URI(text.strip()).toASCIIString());
            if (String.valueOf(url.getScheme()).matches("(?i)https?")
                    && url.getHost() != null
                    && url.getPort() != 0
                    && url.getPort() <= 65_535) {
                return url;
            }
        } catch (URISyntaxException quotesTheUrl) {
            // Refused below.
        }
        throw new Refusal("the endpoint's url is not of the form https://host:port/path");
    }

    private static HashFunction key(String secret) {
        try {
            return Hashing.hmacSha256(
                    secret.startsWith(SECRET_PREFIX)
                            ? Base64.getDecoder()
                                    .decode(secret.substring(SECRET_PREFIX.length())
                                            .strip())
                            : secret.getBytes(UTF_8));
        } catch (IllegalArgumentException e) {
            throw new Refusal("the endpoint's secret starts with " + SECRET_PREFIX + ", but the rest is not base64");
        }
    }

    boolean isSecure() {
        return url.getScheme().equalsIgnoreCase("https");
    }

    String host() {
        return url.getHost();
    }

    int port() {
        return url.getPort() > 0 ? url.getPort() : isSecure() ? 443 : 80;
    }

    /** Fit to show. */
    String origin() {
        return host() + ":" + port();
    }

    String target() {
        return (url.getRawPath().isEmpty() ? "/" : url.getRawPath())
                + (url.getRawQuery() == null ? "" : "?" + url.getRawQuery());
    }

    /** From the login in the URL. */
    Optional<String> authorization() {
        return Optional.ofNullable(url.getUserInfo())
                .map(login -> login.contains(":") ? login : login + ":")
                .map(login -> "Basic " + Base64.getEncoder().encodeToString(login.getBytes(UTF_8)));
    }

    /** The header {@code webhook-signature}; empty if there is no key. */
    String signature(String id, String timestamp, byte[] body) {
        byte[] prefix = (id + "." + timestamp + ".").getBytes(UTF_8);
        StringJoiner signatures = new StringJoiner(" ");
        for (HashFunction key : keys) {
            byte[] signature =
                    key.newHasher().putBytes(prefix).putBytes(body).hash().asBytes();
            signatures.add("v1," + Base64.getEncoder().encodeToString(signature));
        }
        return signatures.toString();
    }
}

package io.tidemark.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.base.Refusal;
import java.net.URI;
import java.net.URISyntaxException;
import java.security.GeneralSecurityException;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Where calls go, and the keys that sign them as Standard Webhooks prescribes. Messages never quote either. */
final class Endpoint {
    static final String SECRET_PREFIX = "whsec_";

    private static final String HMAC = "HmacSHA256";

    private final Origin origin;
    private final String target;
    private final Optional<String> authorization;
    private final List<Mac> keys;

    private Endpoint(URI url, List<Mac> keys) {
        this.keys = keys;
        boolean secure = url.getScheme().equalsIgnoreCase("https");
        origin = new Origin(secure, url.getHost(), url.getPort() > 0 ? url.getPort() : secure ? 443 : 80);
        target = (url.getRawPath().isEmpty() ? "/" : url.getRawPath())
                + (url.getRawQuery() == null ? "" : "?" + url.getRawQuery());
        authorization = Optional.ofNullable(url.getUserInfo())
                .map(login -> login.contains(":") ? login : login + ":")
                .map(login -> "Basic " + Base64.getEncoder().encodeToString(login.getBytes(UTF_8)));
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

    private static Mac key(String secret) {
        try {
            byte[] key = secret.startsWith(SECRET_PREFIX)
                    ? Base64.getDecoder()
                            .decode(secret.substring(SECRET_PREFIX.length()).strip())
                    : secret.getBytes(UTF_8);
            Mac mac = Mac.getInstance(HMAC);
            mac.init(new SecretKeySpec(key, HMAC));
            return mac;
        } catch (IllegalArgumentException e) {
            throw new Refusal("the endpoint's secret starts with " + SECRET_PREFIX + ", but the rest is not base64");
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Fit to show. */
    Origin origin() {
        return origin;
    }

    String target() {
        return target;
    }

    /** From the login in the URL. */
    Optional<String> authorization() {
        return authorization;
    }

    /** The header {@code webhook-signature}; empty if there is no key. For one thread. */
    String signature(String id, long timestamp, byte[] body) {
        byte[] prefix = (id + "." + timestamp + ".").getBytes(UTF_8);
        StringJoiner signatures = new StringJoiner(" ");
        for (Mac key : keys) {
            key.update(prefix);
            signatures.add("v1," + Base64.getEncoder().encodeToString(key.doFinal(body)));
        }
        return signatures.toString();
    }
}

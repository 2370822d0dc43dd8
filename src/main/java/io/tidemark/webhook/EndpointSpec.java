package io.tidemark.webhook;

import com.google.common.hash.Hashing;
import io.tidemark.base.Refusal;
import io.tidemark.base.Secrets;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.stream.Stream;

/** An item of {@code endpoints}: one URL with its secrets, or the table that holds them. */
public record EndpointSpec(
        Optional<String> name,
        Optional<String> url,
        Optional<String> secret,
        Optional<String> previousSecret,
        Optional<String> from,
        Optional<String> match) {

    public EndpointSpec {
        // Many services put their token in the path.
        Stream.of(url, secret, previousSecret).flatMap(Optional::stream).forEach(Secrets::register);
        boolean listed = url.isPresent() && !secret.orElse("").isBlank() && from.isEmpty() && match.isEmpty();
        boolean table = from.isPresent()
                && match.isPresent()
                && Stream.of(name, url, secret, previousSecret).allMatch(Optional::isEmpty);
        if (!listed && !table) {
            throw new Refusal("an endpoint has either url and secret, or from and match");
        }
        if (name.filter(String::isBlank).isPresent()) {
            throw new Refusal("an endpoint's name cannot be blank");
        }
        url.ifPresent(text -> Endpoint.of(text, secret.orElse(""), previousSecret.orElse("")));
    }

    /** Tells one URL from another without showing it. */
    static String fingerprint(String url) {
        return Hashing.sha256()
                .hashString(url, StandardCharsets.UTF_8)
                .toString()
                .substring(0, 12);
    }

    boolean isTable() {
        return from.isPresent();
    }

    /** What the queue, status and rejects call it. */
    String id() {
        return name.or(() -> from).orElseGet(() -> endpoint().origin() + "#" + fingerprint(url.orElseThrow()));
    }

    Endpoint endpoint() {
        return Endpoint.of(url.orElseThrow(), secret.orElseThrow(), previousSecret.orElse(""));
    }

    @Override
    public String toString() {
        return id();
    }
}

package io.tidemark.webhook;

import io.tidemark.base.Refusal;
import io.tidemark.base.Spelling;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The keys of a webhook job, as docs/webhooks.md describes them. */
public record WebhookSpec(
        String from,
        String key,
        List<String> snapshot,
        List<String> optional,
        List<String> iso,
        List<EndpointSpec> endpoints,
        Map<String, String> headers,
        List<String> allowNetworks,
        Optional<Integer> concurrency,
        Optional<Duration> timeout,
        List<Duration> retries,
        Optional<Duration> maxRetryAfter,
        Optional<Duration> grace,
        Optional<Duration> maxAge,
        Optional<ByteSize> maxBytes,
        Optional<Durability> durability) {

    /** What keeps accepted events when the Redis process dies. */
    public enum Durability {
        AOF,
        REPLICAS
    }

    private static final int MAX_CONCURRENCY = 10_000;
    private static final Set<String> OWN_HEADERS = Set.of(
            "host",
            "connection",
            "content-length",
            "transfer-encoding",
            "webhook-id",
            "webhook-timestamp",
            "webhook-signature");

    public WebhookSpec {
        require(!endpoints.isEmpty(), "endpoints is missing: give a list of {url, secret}, or {from, match}");
        require(
                endpoints.size() == 1 || endpoints.stream().noneMatch(EndpointSpec::isTable),
                "endpoints is either a list of {url, secret} or one {from, match}");
        require(
                endpoints.stream().map(EndpointSpec::id).distinct().count() == endpoints.size(),
                "two endpoints have the same name or url; give each a name of its own");
        require(
                !snapshot.contains(key) && Set.copyOf(snapshot).size() == snapshot.size(),
                "snapshot must name each field once, and not the key");
        for (String field : optional) {
            require(
                    snapshot.contains(field),
                    "optional names " + field + ", which is not in snapshot" + Spelling.hint(field, snapshot));
        }
        headers.forEach((name, value) -> {
            require(!OWN_HEADERS.contains(name.toLowerCase(Locale.ROOT)), "the header " + name + " cannot be set");
            require(
                    name.matches("[\\w-]+") && value.matches("[!-~]([ -~]*[!-~])?"),
                    "the header " + name + " needs a plain name, and a value of one line in ASCII");
        });
        allowNetworks.forEach(AddressGuard::network);
        require(
                concurrency.stream().allMatch(calls -> calls >= 1 && calls <= MAX_CONCURRENCY),
                "concurrency must be from 1 to " + MAX_CONCURRENCY);
        require(
                Stream.of(timeout.stream(), maxAge.stream(), retries.stream())
                        .flatMap(spans -> spans)
                        .allMatch(Duration::isPositive),
                "timeout, max_age and retries must be longer than zero");
        require(maxBytes.stream().allMatch(size -> size.bytes() >= 1024), "max_bytes must be at least 1KB");
    }

    private static void require(boolean condition, String problem) {
        if (!condition) {
            throw new Refusal(problem);
        }
    }

    int maxCalls() {
        return concurrency.orElse(100);
    }

    Duration deadline() {
        return timeout.orElse(Duration.ofSeconds(10));
    }

    Backoff backoff() {
        return new Backoff(retries.isEmpty() ? Backoff.THREE_DAYS : retries, maxRetryAfter.orElse(Duration.ofHours(1)));
    }

    Duration rowGrace() {
        return grace.orElse(Duration.ofMinutes(1));
    }

    Duration lifetime() {
        return maxAge.orElse(Duration.ofDays(4));
    }

    ByteSize cap() {
        return maxBytes.orElse(new ByteSize(512L << 20));
    }
}

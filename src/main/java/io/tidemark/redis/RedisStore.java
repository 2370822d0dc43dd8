package io.tidemark.redis;

import com.google.common.base.Throwables;
import io.smallrye.mutiny.Uni;
import io.tidemark.base.Fault;
import io.tidemark.base.Fault.Nature;
import io.tidemark.base.Setting;
import io.tidemark.base.Store;
import io.tidemark.base.StoreUrl;
import io.vertx.mutiny.redis.client.Command;
import io.vertx.mutiny.redis.client.Redis;
import io.vertx.mutiny.redis.client.Request;
import io.vertx.mutiny.redis.client.Response;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Redis through the Quarkus client. Connects on first use, and fails with a {@code Fault}. */
@Singleton
public class RedisStore implements Store {
    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    private final Instance<Redis> client;

    RedisStore(Instance<Redis> client) {
        this.client = client;
    }

    /** The Quarkus client's properties for the URL setting; none if it is unset. */
    public static Map<String, String> configuration() {
        Map<String, String> properties = new HashMap<>();
        if (Setting.REDIS_URL.value().isPresent()) {
            StoreUrl url = url();
            String login = url.password().isEmpty() ? "" : encode(url.user()) + ":" + encode(url.password()) + "@";
            String rest = (url.path().isEmpty() ? "" : "/" + url.path())
                    + (url.query().isEmpty() ? "" : "?" + url.query());
            String start = url.scheme() + "://" + login;
            properties.put("quarkus.redis.hosts", start + url.hosts().replace(",", rest + "," + start) + rest);
            // By default the client would take a certificate that was issued for any other host.
            properties.put("quarkus.redis.tls.hostname-verification-algorithm", "HTTPS");
        }
        return properties;
    }

    public Redis client() {
        Setting.REDIS_URL.required();
        return client.get();
    }

    /** The item is null where Redis replies nil. */
    public Uni<Response> send(Request request) {
        return client().send(request)
                .ifNoItem()
                .after(TIMEOUT)
                .fail()
                .onFailure()
                .transform(RedisStore::fault);
    }

    /** Blocks for the reply. */
    public @Nullable Response call(Command command, String... arguments) {
        Request request = Request.cmd(command);
        for (String argument : arguments) {
            request.arg(argument);
        }
        return send(request).await().indefinitely();
    }

    public static Fault fault(Throwable failure) {
        Throwable cause = Throwables.getRootCause(failure);
        String message = cause.getMessage() == null ? "no reply" : cause.getMessage();
        Nature nature = message.matches("(?s)(WRONGPASS|NOAUTH|NOPERM|ERR AUTH).*") ? Nature.DENIED : Nature.PASSING;
        return new Fault(nature, "", "Redis at " + url().hosts() + " (TIDEMARK_REDIS_URL): " + message, failure);
    }

    @Override
    public String name() {
        return "redis";
    }

    @Override
    public Setting setting() {
        return Setting.REDIS_URL;
    }

    @Override
    public void ping() {
        call(Command.PING);
    }

    private static StoreUrl url() {
        return StoreUrl.of(Setting.REDIS_URL, "redis", "rediss");
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, StandardCharsets.UTF_8).replace("+", "%20");
    }
}

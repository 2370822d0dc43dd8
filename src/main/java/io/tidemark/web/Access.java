package io.tidemark.web;

import com.google.common.primitives.Longs;
import io.quarkus.vertx.http.runtime.filters.Filters;
import io.tidemark.base.Json;
import io.tidemark.base.Setting;
import io.vertx.core.http.Cookie;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** Lets a request past health, metrics and the sign-in page only with the token, or with a pass that it signed. */
@Singleton
class Access {
    static final String COOKIE = "tidemark_pass";

    /** The dashboard's addresses, as a browser spells them. */
    static final Pattern PAGES = Pattern.compile("/(jobs/[\\w%.:~!$&'()*+,;=@-]+)?");

    private static final Pattern PROBES = Pattern.compile("/q/(health(/\\w+)?|metrics)/?");
    private static final Set<String> SIGN_IN = Set.of("/sign-in", "/static/dashboard.css", "/static/icon.svg");
    private static final Set<String> READING = Set.of("GET", "HEAD");
    private static final int SIGN_IN_BYTES = 8 << 10;
    private static final String BEARER = "Bearer ";
    private static final String POLICY =
            "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

    private final Optional<Token> token = Setting.TOKEN.value().map(Token::new);

    void guard(@Observes Filters filters) {
        filters.register(this::check, 100);
    }

    Token token() {
        return token.orElseThrow();
    }

    private void check(RoutingContext context) {
        String path = context.normalizedPath();
        HttpServerRequest request = context.request();
        if (PROBES.matcher(path).matches()) {
            context.next();
            return;
        }
        context.response()
                .putHeader("Content-Security-Policy", POLICY)
                .putHeader("X-Content-Type-Options", "nosniff")
                .putHeader("Referrer-Policy", "same-origin")
                .putHeader(HttpHeaders.CACHE_CONTROL, "no-store");
        boolean reads = READING.contains(request.method().name());
        if (token.isEmpty()) {
            refuse(context, 404, "the API and dashboard are off: set " + Setting.TOKEN.variable());
        } else if (!reads && Origin.of(request) == Origin.ELSEWHERE) {
            refuse(context, 403, "a request from another site may change nothing");
        } else if (!reads && SIGN_IN.contains(path) && !isShort(request)) {
            refuse(context, 413, "a sign-in needs a Content-Length of at most " + SIGN_IN_BYTES);
        } else if (SIGN_IN.contains(path) || hasToken(request)) {
            context.next();
        } else if (hasPass(request) && (reads || Origin.of(request) == Origin.HERE)) {
            context.next();
        } else {
            challenge(context, path);
        }
    }

    /** Otherwise anybody could fill the memory and the disk with uploads. */
    private static boolean isShort(HttpServerRequest request) {
        Long length = Longs.tryParse(Objects.toString(request.getHeader(HttpHeaders.CONTENT_LENGTH)));
        return length != null && length <= SIGN_IN_BYTES;
    }

    private boolean hasToken(HttpServerRequest request) {
        String header = request.getHeader(HttpHeaders.AUTHORIZATION);
        return header != null
                && header.regionMatches(true, 0, BEARER, 0, BEARER.length())
                && token().is(header.substring(BEARER.length()));
    }

    private boolean hasPass(HttpServerRequest request) {
        Cookie pass = request.getCookie(COOKIE);
        return pass != null && token().accepts(pass.getValue(), Instant.now());
    }

    private static void challenge(RoutingContext context, String path) {
        context.response().putHeader("WWW-Authenticate", "Bearer");
        if (PAGES.matcher(path).matches()) {
            end(context, 401, Pages.HTML, Pages.signIn(path, false).render());
        } else {
            refuse(context, 401, "this needs the header Authorization: Bearer " + Setting.TOKEN.variable());
        }
    }

    private static void refuse(RoutingContext context, int status, String error) {
        end(context, status, "application/json", Json.write(new Failures.Problem(error)));
    }

    private static void end(RoutingContext context, int status, String type, String body) {
        context.request().resume();
        var _ = context.response()
                .setStatusCode(status)
                .putHeader(HttpHeaders.CONTENT_TYPE, type)
                .end(body);
    }

    /** The page that made a request. SameSite is not enough: it takes another port or subdomain for our own. */
    private enum Origin {
        HERE,
        ELSEWHERE,
        NO_BROWSER;

        /** Browsers send {@code Sec-Fetch-Site} only over HTTPS or to localhost. */
        static Origin of(HttpServerRequest request) {
            String site = request.getHeader("Sec-Fetch-Site");
            String origin = request.getHeader(HttpHeaders.ORIGIN);
            if (site != null) {
                return site.equals("same-origin") ? HERE : ELSEWHERE;
            }
            if (origin == null) {
                return NO_BROWSER;
            }
            String host = Objects.toString(request.authority());
            return origin.equals("http://" + host) || origin.equals("https://" + host) ? HERE : ELSEWHERE;
        }
    }
}

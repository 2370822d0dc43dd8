package io.tidemark.web;

import io.quarkus.vertx.http.runtime.filters.Filters;
import io.tidemark.base.Json;
import io.tidemark.base.Setting;
import io.vertx.core.http.HttpHeaders;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.Map;
import java.util.Optional;

/** Lets a request past health and metrics only with the token. */
@Singleton
class Access {
    private static final String BEARER = "Bearer ";

    private final Optional<String> token = Setting.TOKEN.value();

    void guard(@Observes Filters filters) {
        filters.register(this::check, 100);
    }

    private void check(RoutingContext request) {
        if (request.normalizedPath().matches("/q/(health(/\\w+)?|metrics)/?")) {
            request.next();
        } else if (token.isEmpty()) {
            refuse(request, 404, "the API and dashboard are off: set " + Setting.TOKEN.variable());
        } else if (carries(request, token.get())) {
            request.next();
        } else {
            request.response().putHeader("WWW-Authenticate", "Bearer");
            refuse(request, 401, "this needs the header Authorization: Bearer " + Setting.TOKEN.variable());
        }
    }

    private static boolean carries(RoutingContext request, String expected) {
        String header = request.request().getHeader(HttpHeaders.AUTHORIZATION);
        return header != null
                && header.regionMatches(true, 0, BEARER, 0, BEARER.length())
                && MessageDigest.isEqual(
                        header.substring(BEARER.length()).getBytes(StandardCharsets.UTF_8),
                        expected.getBytes(StandardCharsets.UTF_8));
    }

    private static void refuse(RoutingContext request, int status, String error) {
        request.request().resume();
        request.response()
                .setStatusCode(status)
                .putHeader(HttpHeaders.CONTENT_TYPE, "application/json")
                .end(Json.write(Map.of("error", error)));
    }
}

package io.tidemark.web;

import io.quarkus.qute.TemplateInstance;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.HeaderParam;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.Produces;
import jakarta.ws.rs.core.HttpHeaders;
import jakarta.ws.rs.core.NewCookie;
import jakarta.ws.rs.core.Response;
import java.time.Duration;
import java.time.Instant;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.jboss.resteasy.reactive.RestForm;

/** Trades the token for a cookie. */
@Path("/")
@Produces(Pages.HTML)
public class SignIn {
    private final Access access;

    SignIn(Access access) {
        this.access = access;
    }

    @GET
    @Path("sign-in")
    @Operation(hidden = true)
    public TemplateInstance form() {
        return Pages.signIn("/", false);
    }

    @POST
    @Path("sign-in")
    @Operation(hidden = true)
    public Response signIn(
            @RestForm @DefaultValue("") String token,
            @RestForm @DefaultValue("/") String next,
            @HeaderParam("Origin") @DefaultValue("") String origin) {
        String page = Access.PAGES.matcher(next).matches() ? next : "/";
        if (!access.token().is(token.strip())) {
            return Response.status(Response.Status.UNAUTHORIZED)
                    .header(HttpHeaders.WWW_AUTHENTICATE, "Bearer")
                    .entity(Pages.signIn(page, true).render())
                    .build();
        }
        return goTo(page, access.token().issuePass(Instant.now()), Token.PASS_LASTS, origin);
    }

    @POST
    @Path("sign-out")
    @Operation(hidden = true)
    public Response signOut(@HeaderParam("Origin") @DefaultValue("") String origin) {
        return goTo("/sign-in", "", Duration.ZERO, origin);
    }

    /** Behind a proxy that ends TLS, only the browser knows the scheme and host: hence Origin, and a bare path. */
    private static Response goTo(String page, String pass, Duration lasts, String origin) {
        return Response.status(Response.Status.SEE_OTHER)
                .header(HttpHeaders.LOCATION, page)
                .cookie(new NewCookie.Builder(Access.COOKIE)
                        .value(pass)
                        .path("/")
                        .maxAge(Math.toIntExact(lasts.toSeconds()))
                        .httpOnly(true)
                        .secure(origin.startsWith("https:"))
                        .sameSite(NewCookie.SameSite.LAX)
                        .build())
                .build();
    }
}

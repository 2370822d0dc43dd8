package io.tidemark.web;

import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.base.Secrets;
import jakarta.ws.rs.NotFoundException;
import jakarta.ws.rs.WebApplicationException;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.Response;
import jakarta.ws.rs.core.UriInfo;
import org.jboss.logging.Logger;
import org.jboss.resteasy.reactive.server.ServerExceptionMapper;

/** Every failure as a status and one line: JSON for the API, a page for the dashboard. Never a stack trace. */
class Failures {
    record Problem(String error) {}

    private static final Logger LOG = Logger.getLogger(Failures.class);

    @ServerExceptionMapper
    Response answer(Exception failure, UriInfo address) {
        return switch (failure) {
            case Refusal _ -> answer(address, 422, Secrets.describe(failure));
            case Fault fault -> answer(address, fault.mayPass() ? 503 : 502, Secrets.describe(failure));
            case NotFoundException missing
            when missing.getCause() == null -> answer(address, 404, "there is nothing at " + address.getPath());
            case WebApplicationException web ->
                answer(address, web.getResponse().getStatus(), String.valueOf(web.getMessage()));
            default -> {
                LOG.errorf("%s: %s", address.getPath(), Secrets.describe(failure));
                LOG.debug(address.getPath(), failure);
                yield answer(address, 500, Secrets.describe(failure));
            }
        };
    }

    private static Response answer(UriInfo address, int status, String cause) {
        String error = Secrets.hide(cause);
        return address.getPath().startsWith("/api")
                ? Response.status(status)
                        .type(MediaType.APPLICATION_JSON)
                        .entity(new Problem(error))
                        .build()
                : Response.status(status)
                        .type(Pages.HTML)
                        .entity(Pages.failure(error).render())
                        .build();
    }
}

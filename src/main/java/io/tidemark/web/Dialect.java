package io.tidemark.web;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.tidemark.base.Json;
import io.tidemark.base.Refusal;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import jakarta.ws.rs.HttpMethod;
import jakarta.ws.rs.container.ContainerRequestContext;
import org.jboss.resteasy.reactive.server.ServerRequestFilter;

/** The API writes the JSON that the commands print, and ignores nothing that a caller asks for. */
@Singleton
class Dialect {
    @Produces
    @Singleton
    ObjectMapper mapper() {
        return Json.MAPPER;
    }

    @ServerRequestFilter
    void refuseOptionsInTheAddress(ContainerRequestContext request) {
        if (request.getMethod().equals(HttpMethod.POST)
                && !request.getUriInfo().getQueryParameters().isEmpty()) {
            throw new Refusal("options go in the JSON body, like {\"force\": true}, not in the address");
        }
    }
}

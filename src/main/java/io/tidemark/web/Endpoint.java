package io.tidemark.web;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.base.Json;
import io.tidemark.run.engine.Status;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A receiver of webhooks, as its job reports it in the status. */
public record Endpoint(
        String endpoint,
        String state,
        long waiting,
        int inFlight,
        @Nullable Instant restsUntil,
        String lastError) {

    /** Empty for any other kind. */
    static List<Endpoint> of(Status status) {
        JsonNode detail = Json.MAPPER.valueToTree(status.detail());
        return detail.path("endpoints")
                .valueStream()
                .map(endpoint -> Json.MAPPER.convertValue(endpoint, Endpoint.class))
                .toList();
    }

    public Tone tone() {
        return state.equals("healthy") ? Tone.GOOD : Tone.WARN;
    }
}

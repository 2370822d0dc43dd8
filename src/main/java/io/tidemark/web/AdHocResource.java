package io.tidemark.web;

import static jakarta.ws.rs.core.MediaType.APPLICATION_JSON;

import io.tidemark.base.Refusal;
import io.tidemark.run.engine.Jobs;
import io.tidemark.run.engine.Service;
import io.tidemark.run.engine.Status;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.Produces;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponseSchema;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** {@code backfill TABLE} and {@code rebuild VIEW}: runs with no job file. */
@Path("/api")
@Tag(name = "Act")
@Produces(APPLICATION_JSON)
public class AdHocResource {
    /** The keys are those of the job file. */
    public record AdHoc(@Nullable Map<String, Object> keys, Requests.@Nullable Run options) {}

    // No key that holds SQL: applications that queue hooks have the token too, and it must not let them run statements.
    private static final List<String> BACKFILL_KEYS =
            List.of("from", "to", "key", "since", "rebuild_views", "parallelism", "max_rate", "max_rejects");
    private static final List<String> REBUILD_KEYS =
            List.of("view", "keep_old", "max_removed", "parallelism", "slice_rows", "max_rate", "max_memory_mb");

    private final Jobs jobs;
    private final Service service;
    private final Directory directory;

    AdHocResource(Jobs jobs, Service service, Directory directory) {
        this.jobs = jobs;
        this.service = service;
        this.directory = directory;
    }

    @POST
    @Path("backfill")
    @ResponseStatus(202)
    @APIResponseSchema(value = Status.class, responseCode = "202")
    @Operation(summary = "Start or resume the job backfill:TABLE, where TABLE is the key from")
    @RequestBody(content = @Content(mediaType = APPLICATION_JSON, schema = @Schema(implementation = AdHoc.class)))
    public Status backfill(String body) {
        return start("backfill", BACKFILL_KEYS, Requests.read(body, AdHoc.class));
    }

    @POST
    @Path("rebuild")
    @ResponseStatus(202)
    @APIResponseSchema(value = Status.class, responseCode = "202")
    @Operation(summary = "Start or resume the job rebuild:VIEW, where VIEW is the key view")
    @RequestBody(content = @Content(mediaType = APPLICATION_JSON, schema = @Schema(implementation = AdHoc.class)))
    public Status rebuild(String body) {
        return start("rebuild", REBUILD_KEYS, Requests.read(body, AdHoc.class));
    }

    /** The first of the allowed keys names the job. */
    private Status start(String kind, List<String> allowed, AdHoc body) {
        if (body.keys() == null || !(body.keys().get(allowed.getFirst()) instanceof String subject)) {
            throw new Refusal("expected a body like {\"keys\": {\"" + allowed.getFirst() + "\": \"NAME\"}}");
        }
        Map<String, Object> keys = new LinkedHashMap<>(body.keys());
        for (String key : keys.keySet()) {
            if (!allowed.contains(key)) {
                throw new Refusal("the API does not take the key " + key + ", only " + String.join(", ", allowed)
                        + "; SQL belongs in the job file or on the command line");
            }
        }
        keys.put("kind", kind);
        String name = kind + ":" + subject;
        Requests.Run asked = Objects.requireNonNullElseGet(body.options(), () -> Requests.read("", Requests.Run.class));
        service.start(jobs.adHoc(name, keys), asked.again(), asked.options());
        return directory.status(name);
    }
}

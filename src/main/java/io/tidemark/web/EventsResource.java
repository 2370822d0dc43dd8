package io.tidemark.web;

import com.google.common.primitives.Bytes;
import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.base.Secrets;
import io.tidemark.run.engine.Jobs;
import io.tidemark.webhook.Declined;
import io.tidemark.webhook.WebhookJob;
import jakarta.ws.rs.HeaderParam;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.core.Context;
import jakarta.ws.rs.core.HttpHeaders;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.Response;
import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;

/** Where applications queue the events of a webhook job. */
@Path("/api/jobs")
public class EventsResource {
    /** The HTTP server enforces this, with 413. */
    private static final int MAX_BODY_MEGABYTES = 10;

    private static final int SHORT_BYTES = 64 << 10;
    private static final int RETRY_SECONDS = 5;

    /** Requests wait unread beyond this, which bounds their memory and leaves Redis connections for the leases. */
    private final Semaphore megabytes = new Semaphore(12, true);

    private final Jobs jobs;

    EventsResource(Jobs jobs) {
        this.jobs = jobs;
    }

    @POST
    @Path("{job}/events")
    @Operation(summary = "Queue events, each the key and the snapshot fields")
    @RequestBody(content = @Content(mediaType = MediaType.APPLICATION_JSON, schema = @Schema(type = SchemaType.ARRAY)))
    @APIResponse(responseCode = "202", description = "Redis and its replicas have every event")
    @APIResponse(responseCode = "400", description = "An event is malformed; none is stored")
    @APIResponse(responseCode = "413", description = "The body is over 10 MB")
    @APIResponse(responseCode = "422", description = "The Idempotency-Key came with other events")
    @APIResponse(responseCode = "429", description = "The backlog is full; see Retry-After")
    @APIResponse(responseCode = "503", description = "Not confirmed; repeat it with the same Idempotency-Key")
    public Response queue(
            @PathParam("job") String name,
            @HeaderParam("Idempotency-Key") Optional<String> key,
            @Context HttpHeaders headers,
            InputStream body)
            throws IOException, InterruptedException {
        if (!(jobs.find(name).orElse(null) instanceof WebhookJob job)) {
            return problem(404, "there is no webhook job " + name);
        }
        // Most bodies that come with no length are short, and should not wait for the room of a long one.
        byte[] start = body.readNBytes(SHORT_BYTES);
        int length = start.length < SHORT_BYTES ? start.length : headers.getLength();
        int weight = length < 0 ? MAX_BODY_MEGABYTES : Math.clamp(Math.ceilDiv(length, 1 << 20), 1, MAX_BODY_MEGABYTES);
        if (!megabytes.tryAcquire(weight, 20, TimeUnit.SECONDS)) {
            return problem(503, "too many requests are being read");
        }
        try {
            WebhookJob.Receipt receipt =
                    job.accept(Bytes.concat(start, body.readAllBytes()), key.filter(text -> !text.isBlank()));
            return Response.accepted(receipt).type(MediaType.APPLICATION_JSON).build();
        } catch (Declined declined) {
            int status = switch (declined.reason()) {
                case MALFORMED -> 400;
                case TOO_LARGE -> 413;
                case KEY_REUSED -> 422;
                case FULL -> 429;
            };
            return problem(status, String.valueOf(declined.getMessage()));
        } catch (Refusal | Fault ours) {
            // Not the sender's fault, so it should keep the events and try again.
            return problem(503, Secrets.describe(ours));
        } finally {
            megabytes.release(weight);
        }
    }

    private static Response problem(int status, String error) {
        return Response.status(status)
                .type(MediaType.APPLICATION_JSON)
                .header(HttpHeaders.RETRY_AFTER, status == 429 || status == 503 ? RETRY_SECONDS : null)
                .entity(new Failures.Problem(error))
                .build();
    }
}

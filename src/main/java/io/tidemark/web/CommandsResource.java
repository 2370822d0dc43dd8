package io.tidemark.web;

import static jakarta.ws.rs.core.MediaType.APPLICATION_JSON;

import io.tidemark.copy.CopyJob;
import io.tidemark.copy.Indexes;
import io.tidemark.run.Job;
import io.tidemark.run.Options;
import io.tidemark.run.Report;
import io.tidemark.run.Verdict;
import io.tidemark.run.engine.Background;
import io.tidemark.run.engine.Control;
import io.tidemark.run.engine.Errands;
import io.tidemark.run.engine.Service;
import io.tidemark.run.engine.Status;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.Produces;
import java.util.List;
import java.util.function.Supplier;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponseSchema;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jboss.resteasy.reactive.RestResponse;

/** The commands that act on a job. */
@Path("/api/jobs")
@Tag(name = "Act")
@Produces(APPLICATION_JSON)
public class CommandsResource {
    public record Retried(long retried, long open) {}

    public record Waived(long waived, long open) {}

    private static final String IN_BACKGROUND =
            "Answers when it is done. With background, answers 202 if it is still under way after a second.";

    private final Directory directory;
    private final Service service;
    private final Control control;
    private final Errands errands;
    private final Background background;

    CommandsResource(Directory directory, Service service, Control control, Errands errands, Background background) {
        this.directory = directory;
        this.service = service;
        this.control = control;
        this.errands = errands;
        this.background = background;
    }

    @POST
    @Path("{job}/run")
    @ResponseStatus(202)
    @APIResponseSchema(value = Status.class, responseCode = "202")
    @Operation(summary = "Start or resume a run", description = "Answers once the run is recorded.")
    @RequestBody(
            required = false,
            content = @Content(mediaType = APPLICATION_JSON, schema = @Schema(implementation = Requests.Run.class)))
    public Status run(String job, String body) {
        Requests.Run asked = Requests.read(body, Requests.Run.class);
        service.start(directory.job(job), asked.again(), asked.options());
        return directory.status(job);
    }

    @POST
    @Path("{job}/dry-run")
    @Operation(summary = "Show what a run would change, and write nothing to the target")
    @RequestBody(
            required = false,
            content = @Content(mediaType = APPLICATION_JSON, schema = @Schema(implementation = Requests.Run.class)))
    public Report dryRun(String job, String body) {
        return errands.dryRun(
                directory.job(job), Requests.read(body, Requests.Run.class).options());
    }

    @POST
    @Path("{job}/pause")
    @Operation(summary = "Stop after the step in hand, and hold the schedule")
    public Status pause(String job) {
        control.pause(directory.known(job));
        return directory.status(job);
    }

    @POST
    @Path("{job}/resume")
    @Operation(summary = "Let a paused job go on")
    public Status resume(String job) {
        control.resume(directory.known(job));
        return directory.status(job);
    }

    @POST
    @Path("{job}/cancel")
    @Operation(summary = "Roll back the unfinished run")
    public Status cancel(String job) {
        control.cancel(directory.known(job));
        return directory.status(job);
    }

    @POST
    @Path("{job}/verify")
    @Operation(summary = "Compare the target with its source", description = IN_BACKGROUND)
    @RequestBody(
            required = false,
            content = @Content(mediaType = APPLICATION_JSON, schema = @Schema(implementation = Requests.Verify.class)))
    public RestResponse<Verdict> verify(String job, String body) {
        Requests.Verify asked = Requests.read(body, Requests.Verify.class);
        Job found = directory.job(job);
        return errand(job, "verify", asked.background(), () -> errands.verify(found, asked.options()));
    }

    @POST
    @Path("{job}/rejects/retry")
    @Operation(summary = "Try each open reject again", description = IN_BACKGROUND)
    @RequestBody(
            required = false,
            content = @Content(mediaType = APPLICATION_JSON, schema = @Schema(implementation = Requests.Errand.class)))
    public RestResponse<Retried> retry(String job, String body) {
        Job found = directory.job(job);
        return errand(
                job,
                "retry",
                Requests.read(body, Requests.Errand.class).background(),
                () -> new Retried(errands.retry(found), directory.status(job).rejects()));
    }

    @POST
    @Path("{job}/rejects/waive")
    @Operation(summary = "Close the open rejects without delivering them")
    public Waived waive(String job) {
        return new Waived(control.waive(directory.known(job)), 0);
    }

    @POST
    @Path("{job}/indexes/build")
    @Operation(
            summary = "Build the indexes that a copy lacks, and wait for those being built",
            description = IN_BACKGROUND)
    @RequestBody(
            required = false,
            content = @Content(mediaType = APPLICATION_JSON, schema = @Schema(implementation = Requests.Errand.class)))
    public RestResponse<List<Indexes.Entry>> buildIndexes(String job, String body) {
        CopyJob copy = directory.copy(job);
        return errand(
                job,
                Indexes.ERRAND,
                Requests.read(body, Requests.Errand.class).background(),
                () -> errands.run(copy, Indexes.ERRAND, Options.NONE, copy.indexes()::build));
    }

    private <T> RestResponse<T> errand(String job, String name, boolean behind, Supplier<T> task) {
        return behind
                ? background.start(job, name, task).map(RestResponse::ok).orElseGet(RestResponse::accepted)
                : RestResponse.ok(task.get());
    }
}

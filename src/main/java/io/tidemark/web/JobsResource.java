package io.tidemark.web;

import io.tidemark.base.Durations;
import io.tidemark.base.Refusal;
import io.tidemark.copy.Indexes;
import io.tidemark.run.Plan;
import io.tidemark.run.engine.Control;
import io.tidemark.run.engine.History;
import io.tidemark.run.engine.Status;
import io.tidemark.run.engine.Statuses;
import io.tidemark.run.ledger.Past;
import io.tidemark.run.ledger.Rejects;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.Produces;
import jakarta.ws.rs.core.MediaType;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.RestQuery;

/** The half of the API that changes nothing. */
@Path("/api/jobs")
@Tag(name = "Look")
@Produces(MediaType.APPLICATION_JSON)
public class JobsResource {
    private static final int LONGEST_LIST = 10_000;

    private final Directory directory;
    private final Statuses statuses;
    private final Control control;
    private final History history;
    private final Sweeps sweeps;

    JobsResource(Directory directory, Statuses statuses, Control control, History history, Sweeps sweeps) {
        this.sweeps = sweeps;
        this.directory = directory;
        this.statuses = statuses;
        this.control = control;
        this.history = history;
    }

    @GET
    @Operation(
            summary = "Every job's status",
            description = "Its gauges may be ten seconds old, or two minutes where a store is slow.")
    public List<Status> all() {
        return statuses.all(sweeps.recent()::gaugesOf);
    }

    @GET
    @Path("{job}")
    @Operation(summary = "One job's status")
    public Status status(String job) {
        return directory.status(job);
    }

    @GET
    @Path("{job}/plan")
    @Operation(summary = "Check the job against the live schemas, and show its SQL, size and risks")
    public Plan plan(String job) {
        return directory.job(job).plan();
    }

    @GET
    @Path("{job}/rejects")
    @Operation(summary = "The open rejects, oldest first")
    public List<Rejects.Listed> rejects(String job, @RestQuery @DefaultValue("1000") String limit) {
        return control.rejects(directory.known(job), count(limit));
    }

    @GET
    @Path("{job}/runs")
    @Operation(summary = "Past runs, latest first")
    public List<Past.Run> runs(String job, @RestQuery @DefaultValue("50") String limit) {
        return history.runs(directory.known(job), count(limit));
    }

    @GET
    @Path("{job}/units")
    @Operation(summary = "The latest run's units; where there are many, in groups")
    public List<Past.Units> units(String job) {
        return history.units(directory.known(job));
    }

    @GET
    @Path("{job}/throughput")
    @Operation(summary = "Rows a second over a span of up to 7d")
    public List<Past.Rate> throughput(String job, @RestQuery @DefaultValue("15m") String span) {
        return history.throughput(directory.known(job), Durations.parse(span));
    }

    @GET
    @Path("{job}/indexes")
    @Operation(summary = "The MongoDB indexes that a copy needs")
    public List<Indexes.Entry> indexes(String job) {
        return directory.copy(job).indexes().list();
    }

    /** JAX-RS would answer 404 to a limit that is no number. */
    private static int count(String limit) {
        if (!limit.matches("\\d{1,5}") || Integer.parseInt(limit) > LONGEST_LIST) {
            throw new Refusal("limit is a number from 0 to " + LONGEST_LIST + ", not '" + limit + "'");
        }
        return Integer.parseInt(limit);
    }
}

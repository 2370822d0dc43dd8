package io.tidemark.web;

import io.quarkus.qute.TemplateInstance;
import io.smallrye.common.annotation.Blocking;
import io.tidemark.base.Durations;
import io.tidemark.run.Job;
import io.tidemark.run.engine.Background;
import io.tidemark.run.engine.Control;
import io.tidemark.run.engine.History;
import io.tidemark.run.engine.Jobs;
import io.tidemark.run.engine.Status;
import io.tidemark.run.ledger.Past;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.Produces;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.jboss.resteasy.reactive.RestQuery;

/** The pages. They only read: their buttons call the API. */
@Path("/")
@Blocking
@Produces(Pages.HTML)
public class Dashboard {
    private static final int LISTED_RUNS = 12;
    private static final int LISTED_REJECTS = 100;

    private final Jobs jobs;
    private final Directory directory;
    private final Views views;
    private final Sweeps sweeps;
    private final History history;
    private final Control control;
    private final Background background;

    Dashboard(
            Jobs jobs,
            Directory directory,
            Views views,
            Sweeps sweeps,
            History history,
            Control control,
            Background background) {
        this.jobs = jobs;
        this.directory = directory;
        this.views = views;
        this.sweeps = sweeps;
        this.history = history;
        this.control = control;
        this.background = background;
    }

    @GET
    @Operation(hidden = true)
    public TemplateInstance overview() {
        Sweeps.Sweep sweep = sweeps.recent();
        return Pages.overview(
                new OverviewPage(views.all(sweep), sweep.presence().outage()));
    }

    @GET
    @Path("jobs/{name}")
    @Operation(hidden = true)
    public TemplateInstance job(String name, @RestQuery Optional<String> span) {
        Status status = directory.status(name);
        Optional<Job> job = jobs.find(name);
        List<Past.Run> runs = history.runs(name, LISTED_RUNS);
        String shown = span.orElseGet(() -> Chart.spanCovering(runs));
        return Pages.job(new JobPage(
                views.of(status, sweeps.recent()),
                job.map(Job::lifetime).orElse(Job.Lifetime.ONCE),
                new Chart(shown, history.throughput(name, Durations.parse(shown))),
                history.units(name).stream().map(Tile::new).toList(),
                runs,
                status.rejects() == 0 ? List.of() : control.rejects(name, LISTED_REJECTS),
                background.lastFailure(name).orElse(null)));
    }

    /** Apart from the job's page, since it asks the stores and that page is read every two seconds. */
    @GET
    @Path("jobs/{name}/plan")
    @Operation(hidden = true)
    public TemplateInstance plan(String name) {
        return Pages.plan(directory.job(name).plan());
    }

    @GET
    @Path("jobs/{name}/indexes")
    @Operation(hidden = true)
    public TemplateInstance indexes(String name) {
        return Pages.indexes(directory.copy(name).indexes().list());
    }
}

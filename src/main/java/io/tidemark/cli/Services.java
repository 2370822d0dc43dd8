package io.tidemark.cli;

import io.tidemark.run.engine.Chores;
import io.tidemark.run.engine.Control;
import io.tidemark.run.engine.Errands;
import io.tidemark.run.engine.Jobs;
import io.tidemark.run.engine.Runner;
import io.tidemark.run.engine.Service;
import io.tidemark.run.engine.Statuses;
import io.tidemark.run.engine.Threads;
import io.tidemark.run.jobfile.JobSchema;
import jakarta.inject.Singleton;

/** What commands work with. They are made before Quarkus starts, so nothing can be injected into them. */
@Singleton
record Services(
        Jobs jobs,
        Runner runner,
        Control control,
        Errands errands,
        Statuses statuses,
        Service service,
        Chores chores,
        Threads threads,
        JobSchema schema,
        Starter starter) {}

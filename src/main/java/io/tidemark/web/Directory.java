package io.tidemark.web;

import io.tidemark.base.Refusal;
import io.tidemark.copy.CopyJob;
import io.tidemark.run.Job;
import io.tidemark.run.engine.Jobs;
import io.tidemark.run.engine.Status;
import io.tidemark.run.engine.Statuses;
import jakarta.inject.Singleton;
import jakarta.ws.rs.NotFoundException;
import java.util.function.Supplier;

/** Finds the job that an address names, or answers 404. */
@Singleton
class Directory {
    private final Jobs jobs;
    private final Statuses statuses;

    Directory(Jobs jobs, Statuses statuses) {
        this.jobs = jobs;
        this.statuses = statuses;
    }

    Job job(String name) {
        return found(() -> jobs.get(name));
    }

    CopyJob copy(String name) {
        if (job(name) instanceof CopyJob copy) {
            return copy;
        }
        throw new Refusal(name + " is not a copy job, so it has no indexes to build");
    }

    /** Returns the name, which may be that of a job that only the ledger knows. */
    String known(String name) {
        return found(() -> statuses.known(name));
    }

    /** Also of a job that only the ledger knows. */
    Status status(String name) {
        return found(() -> statuses.of(name));
    }

    private static <T> T found(Supplier<T> lookUp) {
        try {
            return lookUp.get();
        } catch (Refusal unknown) {
            throw new NotFoundException(unknown.getMessage(), unknown);
        }
    }
}

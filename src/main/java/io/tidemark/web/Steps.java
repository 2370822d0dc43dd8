package io.tidemark.web;

import io.tidemark.base.Json;
import io.tidemark.copy.IndexWait;
import io.tidemark.mongo.BuildProgress.Stage;
import io.tidemark.rebuild.Phase;
import io.tidemark.run.engine.Status;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Where a job is in a fixed row of steps: a rebuild's phases, or those of the index build that a copy waits for. */
public final class Steps {
    public record Step(String name, String standing) {}

    private static final List<String> REBUILD =
            Stream.of(Phase.values()).map(Phase::toString).toList();
    private static final List<String> INDEX_BUILD =
            Stream.of(Stage.values()).skip(1).map(Stage::label).toList();

    private Steps() {}

    /** Empty for a job that has no such row. */
    static List<Step> of(Status status) {
        if (status.busy() && status.phase().equals(IndexWait.PHASE)) {
            Integer step =
                    Json.MAPPER.convertValue(status.detail(), IndexWait.class).step();
            return row(INDEX_BUILD, Objects.requireNonNullElse(step, 0) - 1);
        }
        if (!status.kind().equals("rebuild")) {
            return List.of();
        }
        return switch (status.state()) {
            case DONE, INCOMPLETE -> row(REBUILD, REBUILD.size());
            case NEW, CANCELLED -> row(REBUILD, -1);
            case RUNNING, PAUSED, FAILED -> row(REBUILD, REBUILD.indexOf(status.phase()));
        };
    }

    private static List<Step> row(List<String> names, int current) {
        return IntStream.range(0, names.size())
                .mapToObj(i -> new Step(names.get(i), i < current ? "past" : i == current ? "current" : "ahead"))
                .toList();
    }
}

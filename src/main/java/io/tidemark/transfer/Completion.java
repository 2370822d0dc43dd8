package io.tidemark.transfer;

import io.tidemark.run.Activity;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.run.Unit;
import java.util.function.Supplier;

/** The last unit of a run that fills a table: it has the views rebuilt that counted rows twice, and lowers the flag. */
public record Completion(boolean rebuildViews) {
    public static final String UNIT = "finish";

    public static Unit unit(boolean rebuildViews) {
        return Unit.named(UNIT).from(new Completion(rebuildViews));
    }

    public static Outcome step(Step step, String job, Supplier<SummingViews> views, String summary) {
        if (step.cursor(Completion.class).orElseThrow().rebuildViews()) {
            SummingViews stale = views.get();
            step.report(Activity.of("rebuilding views", "rebuilding " + stale));
            step.save();
            step.advance(new Completion(false));
            return new Outcome.Await(stale.rebuilds(step.options().passedOn()));
        }
        Flag.lower(step, job);
        step.report(Activity.of("copied", summary));
        return Outcome.DONE;
    }
}

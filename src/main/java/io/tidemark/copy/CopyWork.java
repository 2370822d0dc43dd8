package io.tidemark.copy;

import com.google.common.base.Suppliers;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.run.Unit;
import io.tidemark.run.Work;
import io.tidemark.transfer.Completion;
import io.tidemark.transfer.Flag;
import io.tidemark.transfer.NewTable;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/** A run of a copy. One unit maps the collections into chunks, which are units; the last one lowers the flag. */
final class CopyWork implements Work {
    private final String job;
    private final Copy copy;
    private final Supplier<Copy> anew;
    private final Supplier<Loader> loader;

    /** Each process proposes a missing target from a sample of its own, so the one that was created is read anew. */
    CopyWork(String job, Copy copy, Supplier<Copy> anew) {
        this.job = job;
        this.copy = copy;
        this.anew = anew;
        loader = Suppliers.memoize(() -> new Loader(isTargetMissing() ? anew.get() : copy));
    }

    @Override
    public List<Unit> units() {
        boolean hadRows = copy.checkStart();
        new Twins(copy.documents()).refuseAnyMerged();
        boolean rebuildViews = hadRows
                && copy.target().isReplacing()
                && copy.spec().rebuildViews().orElse(false);
        return List.of(
                Unit.named(Mapper.UNIT).from(new Mapper.Cursor("", 0)),
                Completion.unit(rebuildViews).inStage(2));
    }

    @Override
    public Outcome step(Step step) {
        return switch (step.unit()) {
            case Mapper.UNIT -> map(step);
            case Completion.UNIT -> Completion.step(step, job, copy::views, copy.describe("copied"));
            default -> loader.get().step(step);
        };
    }

    private Outcome map(Step step) {
        Flag.raise(step, copy.clickHouse(), copy.target().name());
        step.report(Mapper.MAPPING);
        Outcome outcome = copy.mapper().step(step);
        if (outcome.equals(Outcome.DONE) && isTargetMissing()) {
            step.save();
            // Proposed only now, when the ends of the indexes show which types the keys have.
            NewTable.create(copy.clickHouse(), anew.get().target().table());
        }
        return outcome;
    }

    private boolean isTargetMissing() {
        return NewTable.isProposed(copy.target().table());
    }

    @Override
    public int parallelism() {
        return copy.spec().pace().parallelism();
    }

    @Override
    public int unitsInReserve() {
        return parallelism() / 2;
    }

    @Override
    public long maxRejects() {
        return copy.spec().pace().maxRejects();
    }

    @Override
    public Set<String> writes() {
        return Set.of(copy.target().name().toString());
    }
}

package io.tidemark.copy;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.tidemark.base.Fault;
import io.tidemark.mongo.SourceCollection;
import io.tidemark.run.Activity;
import io.tidemark.run.Reject;
import io.tidemark.run.Report;
import io.tidemark.run.Step;
import java.util.ArrayList;
import java.util.List;

/** Converts a random sample of every collection, and reports what would be rejected. */
final class DryRun {
    /** One document in so many. MongoDB samples cheaply up to one in twenty. */
    private static final int SHARE = 50;

    private static final int FEWEST = 10_000;
    private static final int MOST = 200_000;
    private static final int EXAMPLES_PER_COLUMN = 10;

    private final Multiset<String> byColumn = HashMultiset.create();
    private final List<Reject> examples = new ArrayList<>();
    private long converted;

    private DryRun() {}

    static Report of(Copy copy, Step step) {
        DryRun run = new DryRun();
        long total = 0;
        for (SourceCollection collection : copy.documents().collections()) {
            long documents = collection.size().documents();
            total += documents;
            step.report(Activity.of("sampling", "converting a sample of " + collection));
            copy.documents()
                    .convert(
                            collection,
                            collection.sample(Math.clamp(documents / SHARE, FEWEST, MOST)),
                            FEWEST,
                            page -> {
                                if (step.stopping()) {
                                    throw Fault.passing("the dry run was stopped before its end");
                                }
                                run.converted += page.documents();
                                page.rejects().forEach(run::note);
                            });
        }
        return run.report(total, copy);
    }

    private void note(Reject reject) {
        if (byColumn.add(reject.column(), 1) < EXAMPLES_PER_COLUMN) {
            examples.add(reject);
        }
    }

    private Report report(long total, Copy copy) {
        return new Report(
                "converted %,d of about %,d documents; %,d of them would be rejected; nothing was written to %s"
                        .formatted(
                                converted, total, byColumn.size(), copy.target().name()),
                List.of("key", "column", "cause", "rejects in column"),
                examples.stream()
                        .map(reject -> List.of(
                                reject.key(),
                                reject.column(),
                                reject.cause(),
                                String.valueOf(byColumn.count(reject.column()))))
                        .toList());
    }
}

package io.tidemark.copy;

import io.tidemark.mongo.SortKey;
import io.tidemark.mongo.SourceCollection;
import io.tidemark.mongo.SourceCollection.Size;
import io.tidemark.mongo.SourceIndex;
import io.tidemark.run.Plan;
import io.tidemark.transfer.NewTable;
import io.tidemark.transfer.Target;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;

/** What {@code plan} says of a copy. */
final class CopyPlan {
    private static final int NAMES_SHOWN = 20;

    private CopyPlan() {}

    static Plan of(Copy copy) {
        Target target = copy.target();
        boolean hasRows = copy.checkStart();
        List<SourceCollection> collections = copy.documents().collections();
        List<Size> sizes = collections.stream().map(SourceCollection::size).toList();
        Mapper mapper = copy.mapper();

        SequencedMap<String, String> facts = new LinkedHashMap<>();
        facts.put(
                "source",
                copy.spec().from() + ": "
                        + some(collections.stream().map(SourceCollection::name).toList()));
        facts.put("order", copy.spec().sortKey().toString());
        facts.put(
                "documents",
                "about %,d (%,d MB), in %,d chunks"
                        .formatted(
                                sizes.stream().mapToLong(Size::documents).sum(),
                                sizes.stream().mapToLong(Size::bytes).sum() >> 20,
                                sizes.stream().mapToLong(mapper::chunks).sum()));
        facts.put("target", target.describe(hasRows));
        target.stamp().ifPresent(column -> facts.put("version", column + " takes the time of the read"));

        List<String> sql = new ArrayList<>();
        if (NewTable.isProposed(target.table())) {
            sql.add(target.table().createQuery());
        }
        sql.add(copy.writer().sql());

        List<String> risks = new ArrayList<>();
        collections.forEach(collection ->
                addIndexRisk(new SourceIndex(collection, copy.spec().sortKey()), risks));
        addColumnRisks(copy, risks);
        if (hasRows && copy.wouldCountTwice()) {
            risks.add(copy.views().risk(copy.spec().rebuildViews()));
        }
        risks.addAll(copy.throttle().risks());
        return new Plan(facts, sql, risks);
    }

    private static void addIndexRisk(SourceIndex index, List<String> risks) {
        String subject = "The index " + index.key() + " on " + index.collection();
        switch (index.state()) {
            case MISSING ->
                risks.add(subject + " is missing, and is built first.\n"
                        + index.createCommand().toJson());
            case BUILDING -> risks.add(subject + " is being built, and is waited for.");
            case READY -> {
                if (index.isMultikey()) {
                    risks.add(subject + " holds arrays, so the collection is read by " + SortKey.ID + ".");
                }
            }
        }
    }

    private static void addColumnRisks(Copy copy, List<String> risks) {
        List<Origin> origins = copy.documents().layout().origins();
        Proposal sample = Sample.propose(copy.spec(), copy.documents().collections());
        List<String> lost = sample.fieldsOutside(origins);
        if (!lost.isEmpty() && !origins.contains(Origin.Special.REST)) {
            risks.add("No column takes these fields whole: %s.\nALTER TABLE %s ADD COLUMN %s String"
                    .formatted(some(lost), copy.target().name().sql(), Origin.Special.REST.column()));
        }
        List<String> unseen = origins.stream()
                .filter(origin -> origin instanceof Origin.Path path
                        && !sample.hasSeen(path.names().getFirst()))
                .map(Origin::toString)
                .toList();
        if (!unseen.isEmpty()) {
            risks.add("No document of the sample has these fields: " + some(unseen)
                    + ". Where a column has no NULL or default to stand in, the document is rejected.");
        }
    }

    private static String some(List<String> names) {
        return String.join(", ", names.subList(0, Math.min(NAMES_SHOWN, names.size())))
                + (names.size() > NAMES_SHOWN ? " and %,d more".formatted(names.size() - NAMES_SHOWN) : "");
    }
}

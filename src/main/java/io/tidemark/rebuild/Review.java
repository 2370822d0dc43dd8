package io.tidemark.rebuild;

import io.tidemark.base.Refusal;
import io.tidemark.rebuild.Comparison.Drift;
import io.tidemark.rebuild.Comparison.Loss;
import io.tidemark.rebuild.Parts.Part;
import io.tidemark.rebuild.Progress.Purpose;
import io.tidemark.rebuild.Progress.Request;
import io.tidemark.run.Options;
import java.util.Collection;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Which partitions take the recomputed history. All others keep their rows.
 *
 * @param spared the partitions that stay as they are because the source may not cover them
 * @param contrast old against new in words, for {@code --no-swap}
 */
record Review(Set<String> rebuilt, List<String> spared, Loss loss, String contrast) {
    static final Review NONE = new Review(Set.of(), List.of(), new Loss(0, 0), "");

    private static final int MOST_NAMED = 20;

    static Review of(Site site, Attempt attempt, Request request) {
        Blueprint blueprint = site.blueprint();
        List<String> chosen = request.partitions();
        // The swap is done, so a mend cannot refuse; and nobody has given up the history of its partitions.
        boolean mending = request.purpose() == Purpose.MEND;
        Options options = mending ? Options.NONE : site.step().options();
        List<Part> parts = Stream.of(attempt.before(), attempt.history())
                .flatMap(table -> site.parts(table).all().stream())
                .toList();
        NavigableSet<String> rebuilt = chosen.isEmpty() ? new Parts(parts).partitions() : identify(chosen, parts);
        boolean narrowed = !attempt.touched().isEmpty();
        if (narrowed) {
            rebuilt.retainAll(attempt.touched());
        }
        boolean givenUp = options.has("force") && options.has("partition");
        Set<String> spared = givenUp ? Set.of() : spared(site, attempt, rebuilt, options);
        rebuilt.removeAll(spared);
        if (!narrowed && !mending && !spared.isEmpty() && (rebuilt.isEmpty() || !chosen.isEmpty())) {
            throw atStake(blueprint, spared, "to give it up, name them with --partition and add --force");
        }
        Loss loss = new Comparison(site, attempt).loss(rebuilt);
        return new Review(rebuilt, List.copyOf(spared), loss, contrast(site, attempt, rebuilt, loss));
    }

    private static Set<String> spared(Site site, Attempt attempt, Set<String> wanted, Options options) {
        Blueprint blueprint = site.blueprint();
        NavigableSet<String> doubtful = new Coverage(site, attempt).doubtful();
        doubtful.retainAll(wanted);
        // Those for which the source gives no row can stay as they are, unless the table is another.
        Set<String> recomputed = new TreeSet<>(doubtful);
        if (!blueprint.changesTable()) {
            recomputed.retainAll(site.parts(attempt.history()).partitions());
        }
        doubtful.removeAll(recomputed);
        if (!blueprint.changes()) {
            doubtful.addAll(new Comparison(site, attempt).atStake(recomputed));
        } else if (!recomputed.isEmpty() && !options.has("force")) {
            throw atStake(blueprint, recomputed, "a new definition cannot keep it; to give it up, repeat with --force");
        }
        return doubtful;
    }

    /** A baseline is put back whole, whatever that removes. */
    static Review ofRestored(Site site, Attempt attempt) {
        Set<String> all = site.parts(attempt.before()).partitions();
        all.addAll(site.parts(attempt.history()).partitions());
        return new Review(all, List.of(), NONE.loss(), contrast(site, attempt, all, NONE.loss()));
    }

    private static String contrast(Site site, Attempt attempt, Set<String> rebuilt, Loss loss) {
        String sizes = "old: %,d rows, new: %,d rows, %,d would be removed"
                .formatted(
                        site.parts(attempt.before()).rows(),
                        site.parts(attempt.history()).rows(),
                        Math.max(0, loss.removed()));
        if (!site.step().options().has("no_swap") || site.blueprint().changesTable()) {
            return sizes;
        }
        List<Drift> drifts = new Comparison(site, attempt).compare(rebuilt).drifts();
        return "%s; keys: %,d added, %,d gone, %,d changed"
                .formatted(
                        sizes,
                        drifts.stream().mapToLong(Drift::missing).sum(),
                        drifts.stream().mapToLong(Drift::stray).sum(),
                        drifts.stream().mapToLong(Drift::changed).sum());
    }

    static String named(Collection<String> partitions) {
        if (partitions.isEmpty()) {
            return "no partition";
        }
        return String.join(", ", partitions.stream().limit(MOST_NAMED).toList())
                + (partitions.size() > MOST_NAMED ? " and " + (partitions.size() - MOST_NAMED) + " more" : "");
    }

    private static NavigableSet<String> identify(Collection<String> chosen, List<Part> parts) {
        NavigableSet<String> ids = new TreeSet<>();
        for (String name : chosen) {
            ids.add(parts.stream()
                    .filter(part -> part.partitionId().equals(name)
                            || part.partition().replace("'", "").equals(name.replace("'", "")))
                    .map(Part::partitionId)
                    .findFirst()
                    .orElseThrow(() -> new Refusal("the target has no partition " + name + "; its partitions are "
                            + named(new Parts(parts).partitions()))));
        }
        return ids;
    }

    private static Refusal atStake(Blueprint blueprint, Collection<String> partitions, String wayOut) {
        return new Refusal("these partitions of %s may hold history that %s no longer has: %s; %s"
                .formatted(blueprint.old().name(), blueprint.source().name(), named(partitions), wayOut));
    }
}

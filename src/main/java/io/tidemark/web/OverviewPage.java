package io.tidemark.web;

import io.tidemark.run.State;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** All jobs, in the job file's order so that rows stay where they are, under those that need attention. */
public record OverviewPage(List<JobView> jobs, @Nullable String outage) {
    /** The gravest first. */
    public List<JobView> troubled() {
        return jobs.stream()
                .filter(job -> job.concern() != null)
                .sorted(Comparator.comparing(OverviewPage::gravity))
                .toList();
    }

    public Tone tone() {
        if (outage != null) {
            return Tone.BAD;
        }
        List<JobView> troubled = troubled();
        if (!troubled.isEmpty()) {
            return gravity(troubled.getFirst());
        }
        return jobs.isEmpty() ? Tone.IDLE : waiting() > 0 ? Tone.WARN : Tone.GOOD;
    }

    public String headline() {
        if (outage != null) {
            return "No job can run";
        }
        int troubled = troubled().size();
        if (troubled > 0) {
            return troubled == 1 ? "1 job needs attention" : troubled + " jobs need attention";
        }
        if (waiting() > 0) {
            return waiting() == 1 ? "1 job is waiting" : waiting() + " jobs are waiting";
        }
        return jobs.isEmpty() ? "No jobs yet" : "All is well";
    }

    /** How many jobs have each label. */
    public Map<String, Long> tally() {
        return jobs.stream().collect(Collectors.groupingBy(JobView::label, TreeMap::new, Collectors.counting()));
    }

    private long waiting() {
        return jobs.stream()
                .filter(job ->
                        job.status().enabled() && (job.isHeld() || job.status().state() == State.PAUSED))
                .count();
    }

    private static Tone gravity(JobView job) {
        return Objects.requireNonNull(job.concern()).tone();
    }
}

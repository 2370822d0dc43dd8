package io.tidemark.rebuild;

import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.run.Notes;
import io.tidemark.run.Step;
import java.util.List;

/** A stop of merges never expires, so it is noted first, and any process undoes it once its owner is dead. */
record StoppedMerges(List<TableName> tables, long fence) {
    private static final String BY_RUN = "merges_stopped_by_rebuild";
    private static final String BY_VERIFY = "merges_stopped_by_verify";

    static void during(Site site, List<TableName> tables, Runnable work) {
        Step step = site.step();
        String note = step.unit().equals(RebuildJob.UNIT) ? BY_RUN : BY_VERIFY;
        StoppedMerges stopped = new StoppedMerges(tables, step.fence());
        step.remember(note, stopped);
        step.save();
        try {
            tables.forEach(table -> site.workshop().run("SYSTEM STOP MERGES " + table.sql()));
            work.run();
        } finally {
            stopped.restart(site.clickHouse());
            step.forget(site.job(), note);
            step.save();
        }
    }

    static void tidy(ClickHouse clickHouse, Notes notes) {
        for (String note : List.of(BY_RUN, BY_VERIFY)) {
            notes.all(note, StoppedMerges.class).forEach((job, stopped) -> {
                if (!notes.isAlive(stopped.fence())) {
                    stopped.restart(clickHouse);
                    notes.forget(job, note, stopped);
                }
            });
        }
    }

    private void restart(ClickHouse clickHouse) {
        tables.forEach(table -> clickHouse.execute("SYSTEM START MERGES " + table.sql()));
    }
}

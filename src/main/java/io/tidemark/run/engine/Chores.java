package io.tidemark.run.engine;

import io.quarkus.arc.All;
import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.base.Secrets;
import io.tidemark.run.Kind;
import io.tidemark.run.Notes;
import jakarta.inject.Singleton;
import java.util.List;
import org.jboss.logging.Logger;

/** Lets every kind clear up after dead owners, whichever job this process is here for. */
@Singleton
public class Chores {
    private static final Logger LOG = Logger.getLogger(Chores.class);

    private final List<Kind<?>> kinds;
    private final Notes notes;

    Chores(@All List<Kind<?>> kinds, Notes notes) {
        this.kinds = kinds;
        this.notes = notes;
    }

    /** One pass. Another job's store being away is no reason for ours not to run. */
    public void tidy() {
        for (Kind<?> kind : kinds) {
            try {
                kind.tidy(notes);
            } catch (Fault | Refusal e) {
                LOG.debugf("could not tidy up after %s jobs: %s", kind.name(), Secrets.describe(e));
            }
        }
    }
}

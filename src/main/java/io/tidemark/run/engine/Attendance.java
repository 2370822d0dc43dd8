package io.tidemark.run.engine;

import io.tidemark.run.ledger.Ledger;
import io.tidemark.run.ledger.Past;
import io.tidemark.run.ledger.UnitRow;
import jakarta.inject.Singleton;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Tells a run that is being worked on from one whose process has died or left. The ledger calls both running. */
@Singleton
public class Attendance {
    private final Ledger ledger;
    private final Leases leases;

    Attendance(Ledger ledger, Leases leases) {
        this.ledger = ledger;
        this.leases = leases;
    }

    /** The running jobs that have given no sign of life for a while, and of whose units nobody holds a lock. */
    public Set<String> abandoned() {
        Set<String> quiet = new HashSet<>(ledger.read(Past::quietJobs, List.of()));
        if (!quiet.isEmpty()) {
            for (UnitRow unit : ledger.read(Past::ownedUnits, List.<UnitRow>of())) {
                if (quiet.contains(unit.job) && leases.isHeld(unit)) {
                    quiet.remove(unit.job);
                }
            }
        }
        return quiet;
    }
}

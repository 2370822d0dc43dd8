package io.tidemark.run.engine;

import io.tidemark.run.Notes;
import io.tidemark.run.Options;
import io.tidemark.run.engine.Leases.Lease;
import io.tidemark.run.ledger.Ledger;
import io.tidemark.run.ledger.RunRow;
import io.tidemark.run.ledger.UnitRow;
import jakarta.inject.Singleton;
import java.util.Optional;
import java.util.function.Predicate;

/** Takes ownership of units: first the lock in Redis, then a fencing number from the ledger. */
@Singleton
class Claims {
    private final Ledger ledger;
    private final Leases leases;
    private final Notes notes;

    Claims(Ledger ledger, Leases leases, Notes notes) {
        this.ledger = ledger;
        this.leases = leases;
        this.notes = notes;
    }

    /** Empty if the unit is locked, has been claimed since it was read, or its run no longer passes the test. */
    Optional<Ownership> tryClaim(UnitRow seen, Predicate<RunRow> allowed, Call call) {
        Lease lease = leases.tryAcquire(seen).orElse(null);
        if (lease == null) {
            return Optional.empty();
        }
        Optional<Ownership> ownership = Optional.empty();
        try {
            ownership = ledger.write(
                    seen,
                    job -> seen.ifStillOurs()
                            .filter(unit -> !unit.done
                                    && (unit.run == null
                                            || (unit.run.equals(job.run) && allowed.test(RunRow.get(unit.run)))))
                            .map(unit -> {
                                job.lockLosses += unit.owner == null ? 0 : 1;
                                unit.claim(lease.token());
                                Options options = unit.run == null
                                        ? call.options()
                                        : RunRow.get(unit.run).options();
                                return new Ownership(ledger, notes, lease, job, unit, call.with(options));
                            }));
            return ownership;
        } finally {
            if (ownership.isEmpty()) {
                lease.close();
            }
        }
    }
}

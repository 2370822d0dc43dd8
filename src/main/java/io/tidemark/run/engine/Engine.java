package io.tidemark.run.engine;

import io.tidemark.run.ledger.Ledger;

/** What a {@link Shift} works with. */
record Engine(Ledger ledger, Leases leases, Claims claims, Threads threads, FollowUps followUps) {}

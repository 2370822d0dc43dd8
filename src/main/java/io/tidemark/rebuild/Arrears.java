package io.tidemark.rebuild;

import io.tidemark.base.Fault;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Clearing up that only this process knows to be due, and that had to wait because a store was away. */
final class Arrears {
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();

    void attempt(Runnable task) {
        try {
            task.run();
        } catch (Fault fault) {
            if (fault.mayPass()) {
                tasks.add(task);
            }
        }
    }

    void retry() {
        for (Runnable task : tasks.toArray(Runnable[]::new)) {
            if (tasks.remove(task)) {
                attempt(task);
            }
        }
    }
}

package io.tidemark.graal;

import io.quarkus.runtime.ImageMode;
import io.quarkus.scheduler.Scheduled;
import jakarta.inject.Singleton;
import org.graalvm.nativeimage.RuntimeOptions;

/**
 * Gives the heap's free memory back while {@code serve} has little to do. The native collector runs only when the young
 * space is full, so an idle process would hold on to whatever its start or its last job took.
 */
@Singleton
class IdleHeap {
    /** A job at work allocates hundreds of times this between two looks. */
    private static final long IDLE_GROWTH = 8 << 20;

    private static final long WORTH_COLLECTING = 2 << 20;
    private static final String MOST_KEPT_FREE = "MaxHeapFree";

    private long atLastLook = used();
    private long afterLastRelease;

    @Scheduled(every = "2s", concurrentExecution = Scheduled.ConcurrentExecution.SKIP)
    synchronized void look() {
        long used = used();
        boolean idle = used >= atLastLook && used - atLastLook < IDLE_GROWTH;
        if (ImageMode.current().isNativeImage() && idle && Math.abs(used - afterLastRelease) > WORTH_COLLECTING) {
            // Only for this collection: a busy process would pay for fresh pages after each one.
            RuntimeOptions.set(MOST_KEPT_FREE, 1L);
            System.gc();
            RuntimeOptions.set(MOST_KEPT_FREE, 0L);
            afterLastRelease = used();
        }
        atLastLook = used();
    }

    private static long used() {
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }
}

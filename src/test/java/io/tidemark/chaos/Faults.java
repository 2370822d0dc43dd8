package io.tidemark.chaos;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/** Deals faults from a shuffled deck, so that even a short campaign meets every kind. */
final class Faults {
    private enum Kind {
        KILL_WORKER(4),
        FREEZE_WORKER(2),
        CUT_CONNECTIONS(2),
        LOSE_INSERT_REPLY(3),
        LOSE_OTHER_REPLY(4),
        DELETE_LOCKS(2),
        CRASH_POSTGRES(1),
        CRASH_CLICKHOUSE(1),
        CRASH_MONGODB(1),
        CRASH_REDIS(1),
        FAIL_REDIS_OVER(1);

        final int cards;

        Kind(int cards) {
            this.cards = cards;
        }
    }

    private final Estate estate;
    private final Workers workers;
    private final Random random;
    private final Map<Kind, Integer> dealt = new TreeMap<>();

    Faults(Estate estate, Workers workers, Random random) {
        this.estate = estate;
        this.workers = workers;
        this.random = random;
    }

    /** One round: each card once, at random moments. */
    void dealDeck() throws IOException, InterruptedException {
        List<Kind> deck = new ArrayList<>();
        for (Kind kind : Kind.values()) {
            deck.addAll(Collections.nCopies(kind.cards, kind));
        }
        Collections.shuffle(deck, random);
        for (Kind kind : deck) {
            Thread.sleep(random.nextLong(1_200));
            if (inflict(kind, random.nextInt(Workers.COUNT * 4))) {
                dealt.merge(kind, 1, Integer::sum);
            }
        }
    }

    /** A reply counts as lost only if the request came. */
    int count() {
        return dealt.values().stream().mapToInt(Integer::intValue).sum() + repliesLost();
    }

    private int repliesLost() {
        return estate.postgres.repliesLost() + estate.clickHouse.repliesLost() + estate.mongo.repliesLost();
    }

    /** Returns whether to count it here. */
    private boolean inflict(Kind kind, int choice) throws IOException {
        switch (kind) {
            case KILL_WORKER -> workers.killAndRestart(choice % Workers.COUNT);
            case FREEZE_WORKER -> {
                return workers.freeze(choice % Workers.COUNT);
            }
            case CUT_CONNECTIONS ->
                List.<Runnable>of(
                                estate.postgres::cut,
                                estate.clickHouse::cut,
                                estate.mongo::cut,
                                estate.redis::cutConnections)
                        .get(choice % 4)
                        .run();
            case LOSE_INSERT_REPLY -> estate.clickHouse.loseReplyTo(choice % 2 == 0 ? "items" : "documents");
            case LOSE_OTHER_REPLY -> {
                switch (choice % 4) {
                    case 0 -> estate.mongo.loseReplyTo("find");
                    case 1 ->
                        estate.clickHouse.loseReplyTo(
                                List.of("EXCHANGE", "CREATE", "INSERT").get(choice / 4));
                    default -> estate.postgres.loseReplyTo("COMMIT");
                }
            }
            case DELETE_LOCKS -> estate.redis.deleteLocks();
            case CRASH_POSTGRES -> estate.crashAndRestart("postgres");
            case CRASH_CLICKHOUSE -> estate.crashAndRestart("clickhouse");
            case CRASH_MONGODB -> estate.crashAndRestart("mongodb");
            case CRASH_REDIS -> estate.redis.crashAndRestart();
            case FAIL_REDIS_OVER -> estate.redis.failOver();
        }
        return kind != Kind.LOSE_INSERT_REPLY && kind != Kind.LOSE_OTHER_REPLY;
    }

    @Override
    public String toString() {
        return count() + " faults: " + dealt + ", REPLIES_LOST=" + repliesLost();
    }
}

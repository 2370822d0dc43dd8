package io.tidemark.copy;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.mongo.KeyRange;
import io.tidemark.mongo.Position;
import io.tidemark.mongo.SortKey;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Plays a chunk's steps, with blocks of any size and crashes at any moment, on documents numbered from 0. */
class ChunkTest {
    private static final int DOCUMENTS = 40;

    @Property(tries = 500, seed = "7")
    void whatMayHaveBeenSentStaysInDoubtUntilItIsPassed(@ForAll long seed) {
        Random random = new Random(seed);
        int end = random.nextBoolean() ? DOCUMENTS : 30;
        Chunk stored = new Chunk(
                new Chunk.Route("c", SortKey.ID, "_id_", 2, false), new KeyRange(null, at(end)), null, 0, false);
        int[] copies = new int[end];
        while (stored != null) {
            Chunk chunk = stored;
            int from = number(chunk.toRead().from(), 0);
            int bound = number(chunk.toRead().until(), DOCUMENTS);
            int until = Math.min(bound, from + random.nextInt(1, 15));
            Position next = until == bound ? null : at(until);
            stored = chunk.sending(next);
            boolean crashes = random.nextInt(3) == 0;
            for (int document = from; document < until; document++) {
                boolean skipped = chunk.inDoubt() != null && copies[document] > 0;
                copies[document] += skipped || (crashes && random.nextBoolean()) ? 0 : 1;
            }
            stored = crashes ? stored : chunk.sent(next, until - from);
        }
        assertThat(copies).containsOnly(1);
    }

    private static Position at(int document) {
        return document == DOCUMENTS ? null : new Position(String.valueOf(document));
    }

    private static int number(Position position, int open) {
        return position == null ? open : Integer.parseInt(position.bson());
    }
}

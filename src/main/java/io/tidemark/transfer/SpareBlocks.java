package io.tidemark.transfer;

import io.tidemark.clickhouse.Block;
import java.lang.ref.SoftReference;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;

/** Growing a block costs more than filling it, so blocks are kept for as long as no other job needs the memory. */
public final class SpareBlocks {
    private final Queue<SoftReference<Block>> spare = new ConcurrentLinkedQueue<>();
    private final Target target;
    private final ChunkSize size;

    public SpareBlocks(Target target, ChunkSize size) {
        this.target = target;
        this.size = size;
    }

    /** Runs a chunk with an empty block, once the process has the memory for it. */
    public <T> T lend(Function<Block, T> chunk) {
        return size.withMemory(() -> {
            Block block = Optional.ofNullable(spare.poll())
                    .map(SoftReference::get)
                    .orElseGet(() -> target.newBlock().expecting(size.bytes()));
            block.clear();
            T result = chunk.apply(block);
            spare.add(new SoftReference<>(block));
            return result;
        });
    }
}

package io.tidemark.transfer;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.ChType;
import io.tidemark.clickhouse.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class SlicesTest {
    @Property(seed = "1", tries = 300)
    void holdEveryRowAndKeepEachKeyTogether(
            @ForAll List<@IntRange(max = 300) Integer> keys, @ForAll @IntRange(min = 4, max = 200) int bytes) {
        Block block = new Block(List.of(new Field("key", ChType.parse("Int32"), null, false)), 1);
        for (int key : keys) {
            block.column(0).putLong(key);
            block.endRow();
        }
        List<List<Integer>> slices = new ArrayList<>();

        Slices.of(
                block,
                bytes,
                slice -> slices.add(IntStream.range(0, slice.rows())
                        .mapToObj(row -> Integer.valueOf(slice.key(row).getFirst()))
                        .toList()));

        assertThat(slices.stream().flatMap(List::stream)).containsExactlyInAnyOrderElementsOf(keys);
        assertThat(slices.stream().flatMap(slice -> slice.stream().distinct())).doesNotHaveDuplicates();
        assertThat(slices).hasSizeGreaterThan(keys.size() * Integer.BYTES / bytes);
    }
}

package io.tidemark.clickhouse;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class BlockTest {
    /** Few letters, so that texts repeat or differ late; lengths on both sides of a word, a short copy and a buffer. */
    @Provide
    Arbitrary<List<String>> texts() {
        return Arbitraries.strings()
                .withChars('a', '\0')
                .ofMaxLength(9)
                .flatMap(end -> Arbitraries.of(0, 0, 7, 60, 127, 70_000).map(start -> "x".repeat(start) + end))
                .list()
                .ofMinSize(1)
                .ofMaxSize(120);
    }

    @Property(seed = "1", tries = 100)
    void aResultIsReadWholeInBlocksOfAnySize(
            @ForAll("texts") List<String> texts, @ForAll @IntRange(min = 1, max = 200_000) int bytes)
            throws IOException {
        byte[] result = rowBinary(texts);
        List<String> read = new ArrayList<>();
        blockOf(List.of()).read(new ByteArrayInputStream(result), bytes, block -> read.addAll(textsOf(block)));
        assertThat(read).isEqualTo(texts);

        var cutShort = new ByteArrayInputStream(result, 0, result.length - 1);
        if (!texts.getLast().isEmpty()) {
            assertThatThrownBy(() -> blockOf(List.of()).read(cutShort, bytes, _ -> {}))
                    .isInstanceOf(EOFException.class);
        }
    }

    @Property(seed = "2", tries = 100)
    void aDictionaryHoldsEachTextOnceAndIndexesEveryRow(@ForAll("texts") List<String> texts) throws IOException {
        Dictionary dictionary = new Dictionary();
        dictionary.write((TextVector) blockOf(List.of("of an earlier block")).column(0), new ByteArrayOutputStream());
        var out = new ByteArrayOutputStream();
        dictionary.write((TextVector) blockOf(texts).column(0), out);

        ByteBuffer written = ByteBuffer.wrap(out.toByteArray())
                .order(ByteOrder.LITTLE_ENDIAN)
                .position(16);
        List<String> words = IntStream.range(0, (int) written.getLong())
                .mapToObj(_ -> readText(written))
                .toList();
        assertThat(words).startsWith("").doesNotHaveDuplicates().doesNotContain("of an earlier block");
        assertThat(IntStream.range(0, (int) written.getLong()).mapToObj(_ -> words.get(written.getInt())))
                .isEqualTo(texts);
    }

    @Property(seed = "3", tries = 100)
    void differentKeysHaveDifferentHashes(@ForAll("texts") List<String> keys) {
        Block block = blockOf(keys);
        assertThat(IntStream.range(0, keys.size())
                        .mapToLong(block::keyHash)
                        .distinct()
                        .count())
                .isEqualTo(keys.stream().distinct().count());
    }

    @Example
    void aKeyThatRepeatsNeverCountsAsRising() {
        assertThat(blockOf(List.of("a", "b", "c")).hasRisingKeys()).isTrue();
        assertThat(blockOf(List.of("a", "b", "b")).hasRisingKeys()).isFalse();
        assertThat(blockOf(List.of("a", "b", "a")).hasRisingKeys()).isFalse();
    }

    private static Block blockOf(List<String> texts) {
        Block block = new Block(List.of(new Field("text", ChType.parse("String"), null, false)), 1).expecting(2 << 20);
        for (String text : texts) {
            block.column(0).putText(text);
            block.endRow();
        }
        return block;
    }

    private static List<String> textsOf(Block block) {
        return IntStream.range(0, block.rows())
                .mapToObj(row -> block.key(row).getFirst())
                .toList();
    }

    private static byte[] rowBinary(List<String> texts) {
        var out = new ByteArrayOutputStream();
        for (String text : texts) {
            int length = text.length();
            for (; length > 0x7f; length >>= 7) {
                out.write(length | 0x80);
            }
            out.write(length);
            out.writeBytes(text.getBytes(ISO_8859_1));
        }
        return out.toByteArray();
    }

    private static String readText(ByteBuffer in) {
        int length = 0;
        for (int shift = 0, next = -1; next < 0; shift += 7) {
            next = in.get();
            length |= (next & 0x7f) << shift;
        }
        byte[] text = new byte[length];
        in.get(text);
        return new String(text, ISO_8859_1);
    }
}

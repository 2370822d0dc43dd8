package io.tidemark.copy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.ChType;
import io.tidemark.clickhouse.Field;
import io.tidemark.mongo.RandomBson;
import io.tidemark.run.Reject;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.bson.BsonDocument;
import org.bson.BsonInt32;

class ConverterTest {
    private static final List<String> TYPES = List.of(
            "String",
            "Nullable(Int8)",
            "UInt64",
            "Nullable(Float32)",
            "Decimal(10, 2)",
            "DateTime64(3)",
            "Date",
            "UUID",
            "FixedString(24)",
            "Bool",
            "Array(String)",
            "Array(Array(Nullable(Int64)))",
            "JSON",
            "Enum8('a' = 1)");

    @Property(tries = 2_000, seed = "7")
    void anyValueInAnyColumnIsARowOrARejectThatLeavesNoTrace(@ForAll long seed) {
        Random random = new Random(seed);
        List<String> types = List.of("Int32", TYPES.get(random.nextInt(TYPES.size())), "Nullable(String)");
        Block rows = block(types);
        BsonDocument document = new BsonDocument("_id", new BsonInt32(1)).append("a", new RandomBson(random).value(2));
        Converter converter = converter(types, "_id", random.nextBoolean() ? "a" : "a.b", "$rest");

        Reject reject = converter.add(RandomBson.bytes(document), rows);

        assertThat(rows.rows()).isEqualTo(reject == null ? 1 : 0);
        if (reject != null) {
            assertThat(List.of(reject.key(), reject.column())).containsExactly("1", "c1");
            assertThat(rows.bytes()).isZero();
        }
    }

    @Property(tries = 500, seed = "7")
    void aProposedTableTakesEveryDocumentOfItsSample(@ForAll long seed) {
        RandomBson values = new RandomBson(new Random(seed));
        List<byte[]> sample = Stream.generate(
                        () -> RandomBson.bytes(values.document(2).append("_id", values.value(0))))
                .limit(3)
                .toList();
        Proposal proposal = new Proposal(Map.of());
        sample.forEach(proposal::see);
        Map<String, String> columns = proposal.columns(false);
        List<String> types = List.copyOf(columns.values());
        Converter converter = new Converter(
                columns.keySet().stream().map(Origin::byName).toList(),
                types.stream().map(ChType::parse).toList(),
                "c");

        assertThat(sample)
                .allSatisfy(document ->
                        assertThat(converter.add(document, block(types))).isNull());
    }

    @Example
    void aFieldThatAppearsTwiceIsAReject() {
        byte[] twice = RandomBson.bytes(BsonDocument.parse("{_id: 1, a: 'x', b: 'y'}"));
        twice[new String(twice, UTF_8).indexOf('b')] = 'a';
        List<String> types = List.of("String", "String");

        assertThat(converter(types, "_id", "a").add(twice, block(types)).cause())
                .contains("the field a twice");
    }

    @Example
    void aPathIsReadAsItIsWritten() {
        assertThat(Origin.parse("a.\"b.c\".0.\"$\"\"\"")).isEqualTo(new Origin.Path(List.of("a", "b.c", "0", "$\"")));
        for (String bad : List.of("", "a.", ".a", "a..b", "$colection", "\"a", "\"a\"b")) {
            assertThatThrownBy(() -> Origin.parse(bad), bad).isInstanceOf(Refusal.class);
        }
    }

    private static Converter converter(List<String> types, String... origins) {
        return new Converter(
                Stream.of(origins).map(Origin::parse).toList(),
                types.stream().map(ChType::parse).toList(),
                "c");
    }

    private static Block block(List<String> types) {
        return new Block(
                IntStream.range(0, types.size())
                        .mapToObj(i -> new Field("c" + i, ChType.parse(types.get(i)), null, false))
                        .toList(),
                1);
    }
}

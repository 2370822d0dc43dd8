package io.tidemark.mongo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.bson.BsonDocument;
import org.bson.BsonSerializationException;

/** The driver's own decoder and JSON writer are the reference. */
class FieldsTest {
    private final ExtendedJson json = new ExtendedJson();

    @Property(tries = 500, seed = "7")
    void walksWhatTheDriverWrote(@ForAll long seed) {
        BsonDocument document = new RandomBson(new Random(seed)).document(3);
        BsonDocument walked = new BsonDocument();
        for (Fields field = new Fields().open(RandomBson.bytes(document), 0); field.next(); ) {
            walked.put(field.name(), field.decoded());
        }
        assertThat(walked).isEqualTo(document);
    }

    @Property(tries = 500, seed = "7")
    void writesTheJsonThatTheDriverWould(@ForAll long seed) {
        BsonDocument document = new RandomBson(new Random(seed)).document(3);

        assertThat(BsonDocument.parse(text(RandomBson.bytes(document))))
                .isEqualTo(BsonDocument.parse(document.toJson()));
    }

    @Property(tries = 5_000, seed = "7")
    void damagedBytesAreReadOrRefusedAndHarmNothingAfter(@ForAll long seed) {
        Random random = new Random(seed);
        byte[] bytes = RandomBson.bytes(new RandomBson(random).document(3));
        for (int left = random.nextInt(1, 4); left > 0; left--) {
            bytes[random.nextInt(bytes.length)] = (byte) (random.nextBoolean() ? random.nextInt() : random.nextInt(20));
        }
        byte[] damaged = random.nextInt(10) == 0 ? Arrays.copyOf(bytes, random.nextInt(bytes.length)) : bytes;

        Throwable failure = catchThrowable(() -> {
            SortKey.of(List.of("a.b")).positionOf(damaged);
            text(damaged);
        });

        assertThat(failure == null || failure instanceof BsonSerializationException)
                .as("%s", failure)
                .isTrue();
        assertThat(text(RandomBson.bytes(BsonDocument.parse("{a: [1]}")))).isEqualTo("{\"a\":[1]}");
    }

    @Example
    void nestingFarBeyondMongoDbsLimitIsRefused() {
        int depth = 100_000;
        ByteBuffer bytes = ByteBuffer.allocate(depth * 7 + 5).order(ByteOrder.LITTLE_ENDIAN);
        for (int level = depth; level > 0; level--) {
            bytes.putInt(level * 7 + 5).put((byte) 3).put((byte) 0);
        }
        bytes.putInt(5);

        assertThatThrownBy(() -> text(bytes.array())).hasMessageContaining("nested too deeply");
    }

    @Example
    void aKeyIsNullWhereTheFieldIsAbsentAndUnknownThroughAnArray() {
        SortKey key = SortKey.of(List.of("a.b"));

        for (String absent : List.of("{_id: 1}", "{_id: 1, a: 5}", "{a: {c: 1}, _id: 1}", "{a: {b: null}, _id: 1}")) {
            assertThat(key.positionOf(RandomBson.bytes(BsonDocument.parse(absent)))
                            .map(Position::document)
                            .orElseThrow()
                            .toJson())
                    .isEqualTo("{\"a.b\": null, \"_id\": 1}");
        }
        for (String several : List.of("{_id: 1, a: [{b: 1}]}", "{_id: 1, a: {b: [1, 2]}}")) {
            assertThat(key.positionOf(RandomBson.bytes(BsonDocument.parse(several))))
                    .isEmpty();
        }
    }

    private String text(byte[] document) {
        return new String(json.object(new Fields().open(document, 0), _ -> true), StandardCharsets.UTF_8);
    }
}

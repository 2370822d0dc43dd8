package io.tidemark.transfer;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.base.Fault;
import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.ChType;
import io.tidemark.clickhouse.Field;
import io.tidemark.clickhouse.Misfit;
import io.tidemark.clickhouse.Vector;
import io.tidemark.postgres.CopyRow;
import io.tidemark.postgres.PgType.Form;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.BigRange;
import net.jqwik.api.constraints.IntRange;
import org.postgresql.util.ByteConverter;

class ConversionTest {
    private static final List<String> TARGETS = List.of(
            "UInt8",
            "Int64",
            "Int256",
            "Decimal(20, 4)",
            "Float32",
            "String",
            "LowCardinality(String)",
            "UUID",
            "IPv6",
            "Date",
            "DateTime64(9)",
            "Enum8('a' = 1)",
            "FixedString(4)",
            "Nullable(String)",
            "Nullable(Int32)");
    private static final int[] LENGTHS = {1, 2, 4, 8, 10, 12, 16};

    /** A row of one field. */
    private static byte[] message(byte[] value) {
        return ByteBuffer.allocate(6 + value.length)
                .putShort((short) 1)
                .putInt(value.length)
                .put(value)
                .array();
    }

    @Property(seed = "1", tries = 500)
    void aNumericArrivesAsTheDriverEncodesIt(
            @ForAll @BigRange(min = "-1e70", max = "1e70") BigInteger units, @ForAll @IntRange(max = 30) int scale) {
        BigDecimal value = new BigDecimal(units, scale);
        CopyRow row = new CopyRow();
        row.load(message(ByteConverter.numeric(value)), false);
        Vector decimals = Vector.of(ChType.parse("Decimal(76, " + scale + ")")).orElseThrow();

        new Conversion(Form.NUMERIC, "", 0).copy(row, decimals);

        assertThat(decimals.text(0)).isEqualTo(value.toPlainString());
    }

    @Property(seed = "2", tries = 500)
    void anIntegerFitsExactlyWhenItIsInRange(
            @ForAll long value, @ForAll @IntRange(max = 5) int size, @ForAll boolean signed) {
        int bits = 8 << size;
        Vector integers =
                Vector.of(ChType.parse((signed ? "Int" : "UInt") + bits)).orElseThrow();
        boolean inRange = BigInteger.valueOf(value).bitLength() <= (signed ? bits - 1 : bits) && (signed || value >= 0);
        try {
            integers.putLong(value);
            assertThat(integers.text(0)).isEqualTo(Long.toString(value));
            assertThat(inRange).isTrue();
        } catch (Misfit _) {
            assertThat(inRange).isFalse();
        }
    }

    /** Anything else that the decoder throws fails the test, and a row that was dropped must leave no trace. */
    @Property(seed = "3", tries = 1_000)
    void anyBytesAreAValueAMisfitOrAFault(
            @ForAll Form form, @ForAll @IntRange(max = 2) int dimensions, @ForAll long seed) throws IOException {
        Random random = new Random(seed);
        String type =
                "Array(".repeat(dimensions) + TARGETS.get(random.nextInt(TARGETS.size())) + ")".repeat(dimensions);
        List<Field> fields = List.of(new Field("v", ChType.parse(type), null, false));
        Conversion conversion = new Conversion(form, "", dimensions);
        Block all = new Block(fields, 1);
        Block good = new Block(fields, 1);
        for (int i = 0; i < 20; i++) {
            byte[] message = damaged(random, message(dimensions == 0 ? noise(random) : array(random, dimensions)));
            if (add(conversion, message, all)) {
                assertThat(add(conversion, message, good)).isTrue();
            }
        }
        assertThat(written(all)).isEqualTo(written(good));
    }

    private static boolean add(Conversion conversion, byte[] message, Block block) {
        try {
            CopyRow row = new CopyRow();
            row.load(message, false);
            conversion.copy(row, block.column(0));
            block.endRow();
            return true;
        } catch (Misfit | Fault _) {
            block.dropRow();
            return false;
        }
    }

    /** Mostly zeros, so that it is often a value that fits. */
    private static byte[] noise(Random random) {
        byte[] bytes = new byte[LENGTHS[random.nextInt(LENGTHS.length)]];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) (random.nextInt(3) == 0 ? random.nextInt() : 0);
        }
        return bytes;
    }

    private static byte[] array(Random random, int dimensions) {
        ByteBuffer array = ByteBuffer.allocate(256).putInt(dimensions).putLong(0);
        for (int i = 0; i < dimensions; i++) {
            array.putInt(2).putInt(1);
        }
        byte[] element = noise(random);
        for (int i = 0; i < 1 << dimensions; i++) {
            array.putInt(element.length).put(element);
        }
        return Arrays.copyOf(array.array(), array.position());
    }

    private static byte[] damaged(Random random, byte[] message) {
        if (random.nextBoolean()) {
            message[random.nextInt(message.length)] = (byte) random.nextInt();
        }
        return random.nextInt(8) == 0 ? Arrays.copyOf(message, random.nextInt(message.length)) : message;
    }

    private static byte[] written(Block block) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        block.write(bytes);
        return bytes.toByteArray();
    }
}

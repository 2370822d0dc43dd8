package io.tidemark.postgres;

import com.oracle.svm.core.AlwaysInline;
import io.tidemark.base.Fault;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.function.Predicate;
import org.postgresql.copy.CopyOut;
import org.postgresql.jdbc.PgConnection;

/** A row of {@code COPY BINARY}, read from front to back. Whatever is malformed is a {@code Fault}. */
public final class CopyRow {
    public static final int NULL = -1;

    private static final VarHandle SHORT = MethodHandles.byteArrayViewVarHandle(short[].class, ByteOrder.BIG_ENDIAN);
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
    private static final byte[] HEADER = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0".getBytes(StandardCharsets.ISO_8859_1);
    private static final int TRAILER = -1;
    private static final String CANCELLED = "57014";

    private static final int NEGATIVE = 0x4000;
    private static final int NOT_A_NUMBER = 0xc000;
    private static final int INFINITY = 0xd000;
    private static final int MINUS_INFINITY = 0xf000;
    private static final int DIGITS_PER_LONG = 4;
    private static final int BASE = 10_000;

    private byte[] bytes = new byte[0];
    private int first;
    private int position;

    /**
     * Hands over each row of a query until the reader returns false.
     *
     * @return false if the reader stopped it, after which the transaction can only end
     */
    public static boolean forEach(Session session, String select, Predicate<CopyRow> reader) throws SQLException {
        PgConnection connection = session.connection().unwrap(PgConnection.class);
        CopyOut copy = connection.getCopyAPI().copyOut("COPY (" + select + ") TO STDOUT (FORMAT binary)");
        CopyRow row = new CopyRow();
        try {
            boolean opening = true;
            for (byte[] message = copy.readFromCopy(); message != null; message = copy.readFromCopy()) {
                if (row.load(message, opening) && !reader.test(row)) {
                    return false;
                }
                opening = false;
            }
            return true;
        } catch (OutOfMemoryError _) {
            // The driver holds each row whole. It has read half a message, so the connection is of no more use.
            connection.abort(Runnable::run);
            throw Fault.lasting(
                    "a row is too large for this process's memory; leave it out with where, or shorten it under columns");
        } finally {
            if (copy.isActive() && !connection.isClosed()) {
                abandon(connection, copy);
            }
        }
    }

    /** The driver's own way to cancel leaves the rest of the rows in the connection. */
    private static void abandon(PgConnection connection, CopyOut copy) throws SQLException {
        connection.cancelQuery();
        try {
            while (copy.readFromCopy() != null) {
                // These rows were on their way already.
            }
        } catch (SQLException e) {
            if (!CANCELLED.equals(e.getSQLState())) {
                throw e;
            }
        }
    }

    /** Takes one message of the stream, of which the first opens with a header. False if it holds no row. */
    @AlwaysInline("per value")
    public boolean load(byte[] message, boolean opening) {
        bytes = message;
        position = 0;
        if (opening && !Arrays.equals(message, skip(HEADER.length), HEADER.length, HEADER, 0, HEADER.length)) {
            throw malformed();
        }
        boolean isRow = int16() != TRAILER;
        first = position;
        return isRow;
    }

    /** Goes back to the first field. */
    public void rewind() {
        position = first;
    }

    public byte[] bytes() {
        return bytes;
    }

    /** The length of the field or array element that follows, or {@link #NULL}. */
    @AlwaysInline("per value")
    public int length() {
        int length = int32();
        if (length < NULL || length > bytes.length - position) {
            throw malformed();
        }
        return length;
    }

    /** Passes over so many bytes, and returns where in {@link #bytes} they begin. */
    @AlwaysInline("per value")
    public int skip(int length) {
        int start = position;
        if (length > bytes.length - start) {
            throw malformed();
        }
        position = start + length;
        return start;
    }

    public int position() {
        return position;
    }

    @AlwaysInline("per value")
    public byte int8() {
        return bytes[skip(1)];
    }

    @AlwaysInline("per value")
    public short int16() {
        return (short) SHORT.get(bytes, skip(Short.BYTES));
    }

    @AlwaysInline("per value")
    public int int32() {
        return (int) INT.get(bytes, skip(Integer.BYTES));
    }

    @AlwaysInline("per value")
    public long int64() {
        return (long) LONG.get(bytes, skip(Long.BYTES));
    }

    /** A {@code BigDecimal}, or a {@code Double} for NaN and the infinities. */
    public Number numeric() {
        int digits = Short.toUnsignedInt(int16());
        int weight = int16();
        int sign = Short.toUnsignedInt(int16());
        int scale = Short.toUnsignedInt(int16());
        return switch (sign) {
            case NOT_A_NUMBER -> Double.NaN;
            case INFINITY -> Double.POSITIVE_INFINITY;
            case MINUS_INFINITY -> Double.NEGATIVE_INFINITY;
            default -> {
                int places = (digits - weight - 1) * 4;
                BigDecimal value = digits <= DIGITS_PER_LONG
                        ? BigDecimal.valueOf(fewDigits(digits), places)
                        : new BigDecimal(manyDigits(digits), places);
                // The digits come in fours, so the last may end in zeros that the value does not show.
                yield (sign == NEGATIVE ? value.negate() : value).setScale(scale, RoundingMode.DOWN);
            }
        };
    }

    private long fewDigits(int count) {
        long value = 0;
        for (int i = 0; i < count; i++) {
            value = value * BASE + int16();
        }
        return value;
    }

    private BigInteger manyDigits(int count) {
        if (count <= DIGITS_PER_LONG) {
            return BigInteger.valueOf(fewDigits(count));
        }
        int low = count / 2;
        return manyDigits(count - low)
                .multiply(BigInteger.valueOf(BASE).pow(low))
                .add(manyDigits(low));
    }

    public static Fault malformed() {
        return Fault.lasting("PostgreSQL sent a row that does not match its columns; was the table altered? Run again");
    }
}

package io.tidemark.clickhouse;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.oracle.svm.core.AlwaysInline;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.UUID;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * The values of one column of a {@link Block}, in ClickHouse's own layout. Each {@code put} appends a value unchanged
 * or throws {@link Misfit}. A String takes any value, as its text.
 */
public abstract class Vector {
    private static final int LONGEST_QUOTE = 60;

    final ChType type;

    private @Nullable Vector fallback;

    Vector(ChType type) {
        this.type = type;
    }

    /** Empty if the type is not one that can be written exactly. */
    public static Optional<Vector> of(ChType type) {
        return switch (type.name()) {
            case "LowCardinality" -> of(type.inner());
            case "Nullable" -> of(type.inner()).map(NullableVector::new);
            case "Array" -> of(type.inner()).map(ArrayVector::new);
            case "String", "JSON" -> Optional.of(new TextVector(type));
            case "FixedString", "UUID", "IPv4", "IPv6" -> Optional.of(new TokenVector(type));
            case "Enum8", "Enum16" -> Optional.of(new EnumVector(type));
            case "Float32", "Float64" -> Optional.of(new FloatVector(type));
            case "Date", "Date32", "DateTime", "DateTime64" -> Optional.of(new TimeVector(type));
            default ->
                type.name().matches("Bool|Decimal|U?Int\\d+") ? Optional.of(new ExactVector(type)) : Optional.empty();
        };
    }

    /** NULL, or else the column's default, or else an empty array. */
    public final void putNull() {
        if (fallback == null) {
            putAbsent();
        } else {
            copy(fallback, 0);
        }
    }

    public void putBoolean(boolean value) {
        putLong(value ? 1 : 0);
    }

    public void putLong(long value) {
        throw misfit(value);
    }

    public void putDouble(double value) {
        throw misfit(value);
    }

    public void putDecimal(BigDecimal value) {
        throw misfit(value);
    }

    /** UTF-8 text, or any bytes. */
    public void putText(byte[] bytes, int offset, int length) {
        throw misfit(bytes, offset, length);
    }

    public final void putText(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        putText(bytes, 0, bytes.length);
    }

    public void putUuid(long high, long low) {
        throw misfit(new UUID(high, low));
    }

    public void putDate(long epochDay) {
        throw misfit(LocalDate.ofEpochDay(epochDay));
    }

    public void putTimestamp(long epochMicros) {
        throw misfit(instant(epochMicros));
    }

    /** Where the elements of an array go; {@link #endArray} completes it. */
    public Vector elements() {
        throw misfit("an array");
    }

    public void endArray() {
        throw misfit("an array");
    }

    /** The value in a form that both stores read: ISO times in UTC, plain numbers. Null for NULL. */
    public abstract @Nullable String text(int row);

    /** The bytes of a String, and otherwise of the text. */
    public byte[] binary(int row) {
        return String.valueOf(text(row)).getBytes(UTF_8);
    }

    public boolean isNull(int row) {
        return false;
    }

    /** Equal for equal values of one type. */
    public abstract long hash(int row);

    /** The type in which the values travel. ClickHouse converts it to the column's without loss. */
    public String wireType() {
        return type.toString();
    }

    void fallBackOn(Vector oneValue) {
        fallback = oneValue;
    }

    void putAbsent() {
        throw misfit("NULL");
    }

    /** The filler that stands behind a NULL. */
    abstract void putZero();

    /** Appends a value of another vector of the same type. */
    abstract void copy(Vector from, int row);

    /** Appends a value in the RowBinary format. */
    abstract void read(Incoming in) throws IOException;

    /** Writes all values in the Native format. */
    abstract void write(OutputStream out) throws IOException;

    /** Keeps the first values, and drops what a value that was not completed left behind. */
    abstract void truncate(int rows);

    /** Makes room for so many times its values. */
    abstract void expect(double times);

    abstract int size();

    abstract long bytes();

    final Misfit misfit(Object value) {
        return new Misfit(StringUtils.abbreviate(value.toString(), LONGEST_QUOTE) + " does not fit "
                + StringUtils.abbreviate(type.toString(), LONGEST_QUOTE));
    }

    final Misfit misfit(byte[] bytes, int offset, int length) {
        String start = new String(bytes, offset, Math.min(length, LONGEST_QUOTE), UTF_8);
        return misfit("'" + start.replaceAll("\\p{Cntrl}", "?") + "'");
    }

    static Instant instant(long epochMicros) {
        return Instant.EPOCH.plus(epochMicros, ChronoUnit.MICROS);
    }

    /** Folds a value into a hash in which order counts. For a given {@code hash}, different values never collide. */
    @AlwaysInline("per value")
    public static long mix(long hash, long value) {
        long mixed = (Long.rotateLeft(hash, 23) + value + 1) * 0x9e3779b97f4a7c15L;
        mixed = (mixed ^ (mixed >>> 32)) * 0xd6e8feb86659fd93L;
        return mixed ^ (mixed >>> 32);
    }
}

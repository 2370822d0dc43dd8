package io.tidemark.clickhouse;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import org.apache.commons.lang3.ArrayUtils;

/** Integers, decimals and Bool: all are whole numbers within a range, with a fixed number of decimal places. */
final class ExactVector extends FixedVector {
    private static final int MOST_DIGITS = 78;

    private final int scale;
    private final BigInteger min;
    private final BigInteger max;
    private final long minLong;
    private final long maxLong;

    ExactVector(ChType type) {
        super(type, widthOf(type));
        boolean decimal = type.name().equals("Decimal");
        boolean signed = type.name().startsWith("Int");
        int bits = type.name().equals("Bool") ? 1 : width * Byte.SIZE - (signed ? 1 : 0);
        scale = decimal ? type.number(1) : 0;
        max = (decimal ? BigInteger.TEN.pow(type.number(0)) : BigInteger.TWO.pow(bits)).subtract(BigInteger.ONE);
        min = decimal ? max.negate() : signed ? max.not() : BigInteger.ZERO;
        minLong = min.max(BigInteger.valueOf(Long.MIN_VALUE)).longValue();
        maxLong = max.min(BigInteger.valueOf(Long.MAX_VALUE)).longValue();
    }

    private static int widthOf(ChType type) {
        return switch (type.name()) {
            case "Bool" -> 1;
            case "Decimal" -> type.number(0) <= 9 ? 4 : type.number(0) <= 18 ? 8 : type.number(0) <= 38 ? 16 : 32;
            default -> Integer.parseInt(type.name().replaceAll("\\D", "")) / Byte.SIZE;
        };
    }

    @Override
    public void putLong(long value) {
        if (scale == 0 && width <= Long.BYTES && value >= minLong && value <= maxLong) {
            data.putNumber(value, width);
        } else {
            putDecimal(BigDecimal.valueOf(value));
        }
    }

    /** A whole number counts as exactly what it is, and a fraction as its shortest decimal form. */
    @Override
    public void putDouble(double value) {
        if (!Double.isFinite(value)) {
            throw misfit(value);
        }
        putDecimal(value == Math.rint(value) ? new BigDecimal(value) : BigDecimal.valueOf(value));
    }

    @Override
    public void putDecimal(BigDecimal value) {
        BigDecimal plain = value.scale() > scale || value.signum() == 0 ? value.stripTrailingZeros() : value;
        if (plain.scale() > scale || plain.precision() - plain.scale() > MOST_DIGITS) {
            throw misfit(value);
        }
        BigInteger units = plain.setScale(scale).unscaledValue();
        if (units.compareTo(min) < 0 || units.compareTo(max) > 0) {
            throw misfit(value);
        }
        for (int at = 0; at < width; at += Long.BYTES) {
            data.putNumber(units.shiftRight(at * Byte.SIZE).longValue(), Math.min(width, Long.BYTES));
        }
    }

    @Override
    public String text(int row) {
        byte[] bytes = Arrays.copyOfRange(data.array, row * width, (row + 1) * width);
        ArrayUtils.reverse(bytes);
        return new BigDecimal(min.signum() < 0 ? new BigInteger(bytes) : new BigInteger(1, bytes), scale)
                .toPlainString();
    }
}

package io.tidemark.clickhouse;

import java.math.BigDecimal;

/** Floats, with NaN and the infinities. A decimal fits if it is what the nearest float is, or prints as. */
final class FloatVector extends FixedVector {
    private final boolean single;

    FloatVector(ChType type) {
        super(type, type.name().equals("Float32") ? Float.BYTES : Double.BYTES);
        single = width == Float.BYTES;
    }

    @Override
    public void putDouble(double value) {
        if (single && (float) value != value && !Double.isNaN(value)) {
            throw misfit(value);
        }
        data.putNumber(single ? Float.floatToIntBits((float) value) : Double.doubleToLongBits(value), width);
    }

    @Override
    public void putLong(long value) {
        if (Math.abs((double) value) <= 1 << 24) {
            putDouble((double) value);
        } else {
            putDecimal(BigDecimal.valueOf(value));
        }
    }

    @Override
    public void putDecimal(BigDecimal value) {
        double nearest = single ? value.floatValue() : value.doubleValue();
        if (!Double.isFinite(nearest)
                || (new BigDecimal(print(nearest)).compareTo(value) != 0
                        && new BigDecimal(nearest).compareTo(value) != 0)) {
            throw misfit(value);
        }
        putDouble(nearest);
    }

    @Override
    public String text(int row) {
        long bits = number(row, false);
        return print(single ? Float.intBitsToFloat((int) bits) : Double.longBitsToDouble(bits));
    }

    private String print(double value) {
        return single ? Float.toString((float) value) : Double.toString(value);
    }
}

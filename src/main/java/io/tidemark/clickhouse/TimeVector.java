package io.tidemark.clickhouse;

import com.google.common.math.LongMath;
import java.time.Instant;
import java.time.LocalDate;

/** Dates and timestamps. A timestamp is cut to the column's precision; a date begins at midnight in UTC. */
final class TimeVector extends FixedVector {
    private static final long SECOND = 1_000_000;
    private static final long DAY = 86_400 * SECOND;
    private static final long YEAR_1900 = LocalDate.of(1900, 1, 1).toEpochDay() * DAY;
    private static final long YEAR_2300 = LocalDate.of(2300, 1, 1).toEpochDay() * DAY;

    private final long microsPerTick;
    private final long ticksPerMicro;
    private final long first;
    private final long end;

    TimeVector(ChType type) {
        super(type, type.name().equals("Date") ? 2 : type.name().equals("DateTime64") ? 8 : 4);
        int digits = width == 8 ? type.number(0) : 0;
        microsPerTick = type.name().contains("Time") ? LongMath.pow(10, Math.max(0, 6 - digits)) : DAY;
        ticksPerMicro = LongMath.pow(10, Math.max(0, digits - 6));
        boolean signed = type.name().matches(".*\\d");
        first = signed ? YEAR_1900 : 0;
        end = signed ? Math.min(YEAR_2300, Long.MAX_VALUE / ticksPerMicro) : microsPerTick << (width * Byte.SIZE);
    }

    @Override
    public void putTimestamp(long epochMicros) {
        if (epochMicros < first || epochMicros >= end) {
            throw misfit(instant(epochMicros));
        }
        data.putNumber(
                microsPerTick == 1 ? epochMicros * ticksPerMicro : Math.floorDiv(epochMicros, microsPerTick), width);
    }

    @Override
    public void putDate(long epochDay) {
        long micros = LongMath.saturatedMultiply(epochDay, DAY);
        if (micros < first || micros >= end) {
            throw misfit(LocalDate.ofEpochDay(epochDay));
        }
        putTimestamp(micros);
    }

    @Override
    public String text(int row) {
        long ticks = number(row, first < 0);
        if (microsPerTick == DAY) {
            return LocalDate.ofEpochDay(ticks).toString();
        }
        long perSecond = SECOND / microsPerTick * ticksPerMicro;
        return Instant.ofEpochSecond(ticks / perSecond, ticks % perSecond * (1_000_000_000 / perSecond))
                .toString();
    }
}

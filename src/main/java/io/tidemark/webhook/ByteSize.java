package io.tidemark.webhook;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import io.tidemark.base.Refusal;
import java.math.BigDecimal;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A size such as {@code 512MB}. A KB is 1,024 bytes, as in Redis's own settings. */
public record ByteSize(long bytes) {
    private static final Pattern SIZE = Pattern.compile("(\\d{1,12}(?:\\.\\d{1,3})?) ?(?:([KMG])I?)?B?");

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public static ByteSize parse(String text) {
        Matcher size = SIZE.matcher(text.strip().toUpperCase(Locale.ROOT));
        if (!size.matches()) {
            throw new Refusal("'" + text + "' is not a size: write it like 64KB, 512MB or 2GB");
        }
        int power = size.group(2) == null ? 0 : "KMG".indexOf(size.group(2)) + 1;
        return new ByteSize((long) (new BigDecimal(size.group(1)).doubleValue() * (1L << (10 * power))));
    }

    @JsonValue
    @Override
    public String toString() {
        int power = Math.min(3, Long.numberOfTrailingZeros(bytes) / 10);
        return (bytes >> (10 * power)) + (power == 0 ? "" : "KMG".substring(power - 1, power)) + "B";
    }
}

package io.tidemark.clickhouse;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.BiMap;
import com.google.common.collect.HashBiMap;
import org.apache.commons.text.StringEscapeUtils;

/** An enum, which takes its labels and their numbers. */
final class EnumVector extends FixedVector {
    private final BiMap<String, Long> numbers = HashBiMap.create();

    EnumVector(ChType type) {
        super(type, type.name().equals("Enum8") ? 1 : 2);
        for (String member : type.arguments()) {
            numbers.put(
                    StringEscapeUtils.unescapeJava(member.substring(1, member.lastIndexOf('\''))),
                    Long.valueOf(member.substring(member.lastIndexOf('=') + 1).strip()));
        }
    }

    @Override
    public void putText(byte[] bytes, int offset, int length) {
        Long number = numbers.get(new String(bytes, offset, length, UTF_8));
        if (number == null) {
            throw misfit(bytes, offset, length);
        }
        data.putNumber(number, width);
    }

    @Override
    public void putLong(long value) {
        if (!numbers.containsValue(value)) {
            throw misfit(value);
        }
        data.putNumber(value, width);
    }

    @Override
    public String text(int row) {
        return numbers.inverse().getOrDefault(number(row, true), "");
    }
}

package io.tidemark.clickhouse;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.net.InetAddresses;
import com.google.common.primitives.Ints;
import io.netty.util.NetUtil;
import java.util.Arrays;
import java.util.UUID;
import java.util.regex.Pattern;

/** FixedString, UUID and IP addresses. A FixedString takes only its exact length, since padding changes a value. */
final class TokenVector extends FixedVector {
    private static final Pattern UUID_TEXT = Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");
    private static final Pattern ONE_HOST = Pattern.compile("^([\\d.]+)/32$|/128$");

    TokenVector(ChType type) {
        super(
                type,
                type.name().equals("FixedString") ? type.number(0) : type.name().equals("IPv4") ? 4 : 16);
    }

    @Override
    public void putUuid(long high, long low) {
        if (type.name().equals("UUID")) {
            data.putNumber(high, Long.BYTES);
            data.putNumber(low, Long.BYTES);
        } else {
            putText(new UUID(high, low).toString());
        }
    }

    @Override
    public void putText(byte[] bytes, int offset, int length) {
        boolean fits = switch (type.name()) {
            case "FixedString" -> putExactly(bytes, offset, length);
            case "UUID" -> parseUuid(new String(bytes, offset, length, UTF_8));
            default -> parseAddress(new String(bytes, offset, length, UTF_8));
        };
        if (!fits) {
            throw misfit(bytes, offset, length);
        }
    }

    private boolean putExactly(byte[] bytes, int offset, int length) {
        if (length == width) {
            data.put(bytes, offset, length);
        }
        return length == width;
    }

    private boolean parseUuid(String text) {
        if (!UUID_TEXT.matcher(text).matches()) {
            return false;
        }
        UUID uuid = UUID.fromString(text);
        putUuid(uuid.getMostSignificantBits(), uuid.getLeastSignificantBits());
        return true;
    }

    private boolean parseAddress(String text) {
        String host = ONE_HOST.matcher(text).replaceFirst("$1");
        if (host.contains("%") || !InetAddresses.isInetAddress(host)) {
            return false;
        }
        byte[] address = InetAddresses.forString(host).getAddress();
        if (address.length == 4 && width == 4) {
            data.putNumber(Ints.fromByteArray(address), width);
            return true;
        }
        if (address.length == 4) {
            // ClickHouse keeps an IPv4 address in an IPv6 column as ::ffff:a.b.c.d.
            data.putNumber(0, 8);
            data.putNumber(0xffff0000L, 4);
            data.put(address, 0, 4);
            return true;
        }
        return putExactly(address, 0, address.length);
    }

    @Override
    public byte[] binary(int row) {
        return Arrays.copyOfRange(data.array, row * width, (row + 1) * width);
    }

    @Override
    public String text(int row) {
        return switch (type.name()) {
            case "FixedString" -> new String(binary(row), UTF_8);
            case "UUID" -> new UUID(data.number(row * width, 8), data.number(row * width + 8, 8)).toString();
            case "IPv4" -> NetUtil.intToIpAddress((int) number(row, false));
            default -> NetUtil.bytesToIpAddress(binary(row));
        };
    }
}

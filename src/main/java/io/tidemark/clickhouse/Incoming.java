package io.tidemark.clickhouse;

import com.oracle.svm.core.AlwaysInline;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;

/** A result in the RowBinary format, read from front to back. */
final class Incoming {
    private final InputStream in;
    private final byte[] buffer = new byte[1 << 16];
    private int position;
    private int limit;
    private long beforeBuffer;

    Incoming(InputStream in) {
        this.in = in;
    }

    @AlwaysInline("per value")
    boolean hasMore() throws IOException {
        return position < limit || refill();
    }

    long consumed() {
        return beforeBuffer + position;
    }

    @AlwaysInline("per value")
    int length() throws IOException {
        int length = 0;
        for (int shift = 0; ; shift += 7) {
            requireMore();
            byte next = buffer[position++];
            length |= (next & 0x7f) << shift;
            if (next >= 0) {
                return length;
            }
        }
    }

    @AlwaysInline("per value")
    void moveTo(Bytes out, int length) throws IOException {
        for (int left = length, part; left > 0; left -= part) {
            requireMore();
            part = Math.min(left, limit - position);
            out.put(buffer, position, part);
            position += part;
        }
    }

    @AlwaysInline("per value")
    private void requireMore() throws IOException {
        if (!hasMore()) {
            throw new EOFException("the result ends within a row");
        }
    }

    private boolean refill() throws IOException {
        beforeBuffer += limit;
        position = 0;
        limit = in.readNBytes(buffer, 0, buffer.length);
        return limit > 0;
    }
}

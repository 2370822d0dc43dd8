package io.tidemark.graal;

import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import org.apache.commons.compress.compressors.CompressorInputStream;
import org.apache.commons.compress.compressors.CompressorOutputStream;

/**
 * The ClickHouse client refers to Zstandard, XZ and Brotli libraries, which we leave out: we send LZ4 and ask for plain
 * replies. A native build must resolve every reference, so these methods are cut from it.
 */
@SuppressWarnings({"unused", "DoNotCallSuggester"})
final class UnusedCodecs {
    private UnusedCodecs() {}

    static RuntimeException leftOut() {
        return new UnsupportedOperationException("this compression method is not part of Tidemark");
    }

    @TargetClass(className = "com.clickhouse.client.api.internal.CompressedBlockInputStream")
    static final class CompressedReply {
        @Substitute
        private int refill() {
            throw leftOut();
        }
    }

    @TargetClass(className = "com.clickhouse.client.api.internal.CompressedBlockOutputStream$ZSTDOutputStream")
    static final class ZstandardRequest {
        @Substitute
        private static int computeMaxCompressedSize(int size) {
            throw leftOut();
        }

        @Substitute
        int compressData(ByteBuffer from, int length, ByteBuffer to, ByteBuffer spare) {
            throw leftOut();
        }
    }

    @TargetClass(className = "org.apache.commons.compress.compressors.CompressorStreamFactory")
    static final class ContentEncodings {
        @Substitute
        CompressorInputStream createCompressorInputStream(String name, InputStream in, boolean concatenated) {
            throw leftOut();
        }

        @Substitute
        CompressorOutputStream<?> createCompressorOutputStream(String name, OutputStream out) {
            throw leftOut();
        }
    }
}

package io.tidemark.webhook;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpObject;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** An HTTP/1.1 connection. It passes what it reads to the call that uses it, and closes if there is none. */
final class Connection extends ChannelInboundHandlerAdapter {
    interface User {
        void read(HttpObject part);

        void broke(Throwable cause);
    }

    final Channel channel;
    final long openedAt = System.nanoTime();
    long usedAt;

    @Nullable
    User user;

    Connection(Channel channel) {
        this.channel = channel;
    }

    void close() {
        user = null;
        var _ = channel.close();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        try {
            if (user != null && message instanceof HttpObject part) {
                user.read(part);
            } else {
                close();
            }
        } finally {
            ReferenceCountUtil.release(message);
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        if (user != null) {
            exceptionCaught(context, new IOException("the connection was closed"));
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        User last = user;
        close();
        if (last != null) {
            last.broke(cause);
        }
    }
}

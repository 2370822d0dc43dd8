package io.tidemark.redis;

import io.vertx.mutiny.core.buffer.Buffer;
import io.vertx.mutiny.redis.client.Command;
import io.vertx.mutiny.redis.client.Request;
import java.util.List;

/** A Lua script. Its text travels with each call, so a restart or a failover finds nothing missing. */
public record Script(String lua) {
    /** Byte arrays are sent as they are, and other arguments as text. The keys must share a hash slot. */
    public Request call(List<String> keys, List<?> arguments) {
        Request request = Request.cmd(Command.EVAL).arg(lua).arg(keys.size());
        keys.forEach(request::arg);
        for (Object argument : arguments) {
            if (argument instanceof byte[] bytes) {
                request.arg(Buffer.buffer(bytes));
            } else {
                request.arg(argument.toString());
            }
        }
        return request;
    }
}

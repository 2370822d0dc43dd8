package io.tidemark.redis;

import io.quarkus.redis.client.RedisOptionsCustomizer;
import io.tidemark.base.Trust;
import io.vertx.core.net.NetClientOptions;
import io.vertx.core.net.TrustOptions;
import io.vertx.redis.client.RedisOptions;
import jakarta.inject.Singleton;

/** Has the Redis client trust {@code TIDEMARK_CA_FILE}. */
@Singleton
class PrivateCa implements RedisOptionsCustomizer {
    @Override
    public void customize(String clientName, RedisOptions options) {
        NetClientOptions network = options.getNetClientOptions();
        if (network.isSsl()) {
            Trust.managers().map(TrustOptions::wrap).ifPresent(network::setTrustOptions);
        }
    }
}

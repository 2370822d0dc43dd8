package io.tidemark.ship;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class TlsIT {
    private static final List<String> STORES = List.of("ledger", "redis", "clickhouse");

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    void trustsAPrivateCaAndCompressesWhatItSends() throws Exception {
        SecureStores stores = new SecureStores(box);
        stores.use("localhost", "bundle.pem");

        assertThat(health()).allSatisfy((_, answer) -> assertThat(answer).isEqualTo("up"));
        assertThat(stores.clickHouseRequests).isNotEmpty().allMatch(query -> query.contains("decompress=1"));
    }

    @Test
    void refusesAnotherCaAndAnotherHostName() throws Exception {
        SecureStores stores = new SecureStores(box);

        stores.use("localhost", "stranger.pem");
        assertThat(health())
                .allSatisfy((_, answer) -> assertThat(answer).startsWith("down").containsIgnoringCase("certif"));

        stores.use("127.0.0.1", "ca.pem");
        assertThat(health())
                .allSatisfy((_, answer) ->
                        assertThat(answer).containsPattern("^down.*(hostname|subject alternative name)"));

        stores.use("localhost", "ca.pem");
        box.set("TIDEMARK_POSTGRES_URL", stores.postgresUrl("localhost", "sslrootcert=system"));
        assertThat(box.run("status").exited(1).err()).containsIgnoringCase("certif");

        assertThat(stores.clickHouseRequests).isEmpty();
    }

    /** What readiness says of each store, once all have answered. */
    private Map<String, String> health() {
        box.jobs("jobs: {}").set("TIDEMARK_MONGODB_URL", "").set("TIDEMARK_PORT", String.valueOf(Servers.freePort()));
        try (Program service = box.start("serve").answering("/q/health/live")) {
            AtomicReference<Map<String, String>> answers = new AtomicReference<>();
            Program.eventually("every store has answered", () -> {
                answers.set(service.http().get("/q/health/ready").jsonPath().getMap("checks[0].data"));
                return !answers.get().containsValue("no answer yet");
            });
            assertThat(answers.get()).containsKeys(STORES.toArray(String[]::new));
            return answers.get();
        }
    }
}

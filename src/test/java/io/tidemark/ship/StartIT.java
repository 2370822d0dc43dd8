package io.tidemark.ship;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class StartIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    void podsThatStartAtOnceMigrateTheLedgerOnceAndLogJson() throws Exception {
        box.jobs("jobs: {}").set("TIDEMARK_LOG_FORMAT", "json");

        List<Program> pods = Stream.generate(() -> box.set("TIDEMARK_PORT", String.valueOf(Servers.freePort()))
                        .start("serve"))
                .limit(3)
                .toList();
        pods.forEach(Program::ready);

        assertThat(box.pg("SELECT count(*), bool_and(success) FROM tidemark.flyway_schema_history WHERE version = '1'"))
                .isEqualTo("1|t");
        assertThat(box.pg("SELECT count(*) FROM tidemark.installation")).isEqualTo("1");
        for (Program pod : pods) {
            assertThat(pod.signal("TERM").await().err()).hasLineCount(1);
            assertThat(new ObjectMapper().readTree(pod.err()).path("message").asText())
                    .startsWith("serving");
        }
    }
}

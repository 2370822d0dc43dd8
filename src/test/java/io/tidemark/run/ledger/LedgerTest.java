package io.tidemark.run.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import org.junit.jupiter.api.Test;

class LedgerTest {
    @Test
    void theVersionIsThatOfTheLastMigration() {
        assertThat(new File("src/main/resources/db/migration").list())
                .hasSize(Ledger.VERSION)
                .anyMatch(name -> name.startsWith("V" + Ledger.VERSION + "__"));
    }
}

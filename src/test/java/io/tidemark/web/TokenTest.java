package io.tidemark.web;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import org.junit.jupiter.api.Test;

class TokenTest {
    private static final Instant NOW = Instant.parse("2026-03-01T03:00:00Z");

    private final Token token = new Token("a long random text");
    private final String pass = token.issuePass(NOW);

    @Test
    void anotherReplicaAcceptsAPassUntilItExpires() {
        Token replica = new Token("a long random text");
        assertThat(replica.accepts(pass, NOW.plus(Token.PASS_LASTS).minusSeconds(1)))
                .isTrue();
        assertThat(replica.accepts(pass, NOW.plus(Token.PASS_LASTS))).isFalse();
    }

    @Test
    void aNewTokenEndsEveryPass() {
        assertThat(new Token("another long text").accepts(pass, NOW)).isFalse();
    }

    @Test
    void aPassIsNotTheTokenAndCannotBeChanged() {
        assertThat(token.is(pass)).isFalse();
        for (String changed : new String[] {"", ".", "9" + pass, pass + "0", "a long random text"}) {
            assertThat(token.accepts(changed, NOW)).as(changed).isFalse();
        }
    }
}

package io.tidemark.base;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StoreUrlTest {
    private static StoreUrl parse(String text) {
        return StoreUrl.parse(Setting.POSTGRES_URL, text, "postgres", "jdbc:postgresql");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ' ',
            value = {
                "postgres://app:p@ss@db:5432/shop p@ss db:5432",
                "postgres://app:p%40s%25s@db/shop p@s%s db",
                "postgres://app:a/b#c?d+e:f@db/shop?sslmode=require a/b#c?d+e:f db",
                "postgres://app:12/ab@db/shop?sslmode=require 12/ab db",
                "Postgres://app:x@one:1,[::1]:2/shop x one:1,[::1]:2",
                "jdbc:postgresql://db:5432/shop?user=app@corp&password=a@b '' db:5432"
            })
    void readsPasswordsAsPeopleTypeThem(String url, String password, String hosts) {
        assertThat(parse(url))
                .returns(password, StoreUrl::password)
                .returns(hosts, StoreUrl::hosts)
                .returns("shop", StoreUrl::path);
    }

    @Test
    void aRefusalNamesTheCauseAndNotThePassword() {
        assertThatThrownBy(() -> parse("postgres://app:100%sure@db/shop"))
                .hasMessageContaining("%25")
                .hasMessageNotContaining("sure");
        assertThatThrownBy(() -> parse("mysql://app:hunter22@db/shop"))
                .hasMessageContaining("TIDEMARK_POSTGRES_URL")
                .hasMessageNotContaining("hunter22");
    }

    @Test
    void itsPasswordIsHiddenFromThenOn() {
        parse("postgres://app:correct-horse@db/shop");

        assertThat(Secrets.hide("bad correct-horse in redis://:abc@host")).isEqualTo("bad *** in redis://:***@host");
    }
}

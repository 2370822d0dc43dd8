package io.tidemark.rebuild;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.ViewQuery.Output;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ViewQueryTest {
    private static ViewQuery parse(String sql) {
        return new ViewQuery(sql, "db", Survey.aggregates(Set.of("sum", "count", "uniq")));
    }

    @Property(tries = 200, seed = "1")
    void onlyTheSourceIsReplacedWhateverTheNamesAndTexts(
            @ForAll @Chars({'a', ' ', '`', '\'', '\\', '(', ')', '.', ','}) @StringLength(min = 1, max = 8)
                    String name) {
        TableName source = new TableName("db", name);
        String text = ChSql.literal("FROM " + source.sql());

        ViewQuery query = parse("SELECT " + text + " AS t FROM " + source.sql() + " WHERE x = " + text);

        assertThat(query.source()).isEqualTo(source);
        assertThat(query.over("(S)"))
                .isEqualTo("SELECT " + text + " AS t FROM (S) AS " + ChSql.name(name) + " WHERE x = " + text);
    }

    @Test
    void theSourceIsFoundThroughSubqueriesAndCtes() {
        ViewQuery query =
                parse("WITH u AS (SELECT * FROM db.users), e AS (SELECT db.events.id FROM db.events AS v FINAL)"
                        + " SELECT id FROM (SELECT * FROM e) AS x LEFT JOIN u USING (id)");

        assertThat(query.source()).isEqualTo(new TableName("db", "events"));
        assertThat(query.over("S")).contains("e AS (SELECT `v`.id FROM S AS `v`)", "FROM db.users");
        assertThat(query.readsOtherData()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT a FROM db.t UNION ALL SELECT a FROM db.u",
                "SELECT a FROM (SELECT a FROM db.t EXCEPT SELECT a FROM db.u)",
                "SELECT a FROM t AS x INNER JOIN t AS y USING (a)",
                "SELECT a FROM db.t WHERE a IN (SELECT b FROM db.t)",
                "WITH c AS (SELECT a FROM db.t) SELECT a FROM c AS x, c AS y",
                "SELECT a FROM db.t RIGHT JOIN db.u USING (a)",
                "SELECT a FROM db.t LIMIT 5",
                "SELECT a FROM db.t LIMIT 1 BY a LIMIT 5",
                "SELECT number FROM numbers(5)",
                "SELECT 1"
            })
    void whatLiveInsertsComputeDifferentlyIsRefused(String sql) {
        assertThatThrownBy(() -> parse(sql)).isInstanceOf(Refusal.class);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT * EXCEPT (a, b) FROM db.t",
                "SELECT a IS DISTINCT FROM b AS t FROM db.t ARRAY JOIN t",
                "SELECT a, (SELECT sum(b) FROM db.u) AS s FROM db.t"
            })
    void theseLookAtOneRow(String sql) {
        assertThat(parse(sql).isRowWise()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT DISTINCT a FROM db.t",
                "SELECT a FROM db.t LIMIT 1 BY a",
                "SELECT a, sum(b) AS s FROM db.t GROUP BY a HAVING s > 1",
                "SELECT 1 + row_number() OVER (PARTITION BY a) AS n FROM db.t",
                "SELECT count() AS n FROM (SELECT a FROM db.t GROUP BY a)"
            })
    void theseMustSeeRowsTogether(String sql) {
        assertThat(parse(sql).isRowWise() || parse(sql).groupsOnce()).isFalse();
    }

    @Test
    void aColumnThatUsesAnAggregatesAliasIsAggregatedToo() {
        List<Output> outputs = parse(
                        "SELECT toDate(at) AS d, uniqIfState(a, b) AS u, sum(x) AS s, s * 2 AS t, now() AS n FROM db.t GROUP BY d")
                .outputs(List.of("d", "u", "t", "n"));

        assertThat(outputs)
                .containsExactly(
                        new Output("d", Optional.empty(), false, true, false),
                        new Output("u", Optional.of("uniqIfState"), true, false, false),
                        new Output("t", Optional.empty(), true, false, false),
                        new Output("n", Optional.empty(), false, false, true));
    }
}

package io.tidemark.run.jobfile;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.base.Refusal;
import io.tidemark.base.Store;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Kind;
import io.tidemark.run.Options;
import io.tidemark.run.Plan;
import io.tidemark.run.Work;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JobFileTest {
    public record Since(String column, Duration last) {}

    public record Spec(
            String from,
            List<String> key,
            Map<String, String> columns,
            Optional<Since> since,
            Optional<Long> maxRate) {}

    private record Parsed(Definition<?> definition, Lifetime lifetime) implements Job {
        @Override
        public List<Store> stores() {
            return List.of();
        }

        @Override
        public Plan plan() {
            throw new UnsupportedOperationException();
        }

        @Override
        public Work open(Options options) {
            throw new UnsupportedOperationException();
        }
    }

    private record Sample(String name, Class<Spec> spec) implements Kind<Spec> {
        @Override
        public Job job(Definition<Spec> definition) {
            return new Parsed(definition, Job.Lifetime.ONCE);
        }
    }

    private static final String CLEAN = """
            jobs:
              orders:
                kind: backfill
                from: café
                key: [id]
                columns: {Total: no}
                since: {column: created_at, last: 180d}
                max_rate: 5000
            """;
    private static final Spec EXPECTED = new Spec(
            "café",
            List.of("id"),
            Map.of("Total", "no"),
            Optional.of(new Since("created_at", Duration.ofDays(180))),
            Optional.of(5000L));

    private static Definition<?> read(byte[] content) {
        Map<String, String> environment = Map.of("TABLE", "café", "ODD", "a: [b # $1", "EMPTY", "");
        return new JobFile(List.of(new Sample("backfill", Spec.class)), _ -> null)
                .read("jobs.yaml", content, environment)
                .get("orders")
                .definition();
    }

    private static Definition<?> read(String text) {
        return read(text.getBytes(UTF_8));
    }

    @Test
    void aFileAsPeopleSaveItReadsLikeACleanOne() {
        for (byte[] content : List.of(
                CLEAN.getBytes(UTF_8),
                ("\uFEFF" + CLEAN).getBytes(UTF_8),
                CLEAN.getBytes(UTF_16),
                CLEAN.replace("\n", "\r\n").getBytes(UTF_8),
                ("---\n" + CLEAN.replace("\n", "  \n\n")).getBytes(UTF_8))) {
            assertThat(read(content).spec()).isEqualTo(EXPECTED);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            kind: backfill | Kind: Backfill
            jobs:          | Jobs:
            max_rate:      | Max-Rate:
            180d           | 180 days
            180d           | 180D
            180d           | 25w 5d
            [id]           | id
            from: café     | from: ${TABLE}
            from: café     | from: ${UNSET:café}
            from: café     | from: ${EMPTY:café}
            from: café     | <<: {from: café, max_rate: 1}
            """)
    void otherSpellingsMeanTheSame(String clean, String typed) {
        assertThat(read(CLEAN.replace(clean, typed)).spec()).isEqualTo(EXPECTED);
    }

    @Test
    void anchorsShareKeysBetweenJobs() {
        assertThat(read(CLEAN.replace("orders:", "first: &usual") + "  orders:\n    <<: *usual\n    enabled: No\n"))
                .returns(EXPECTED, Definition::spec)
                .returns(false, Definition::enabled);
    }

    @Test
    void aVariablesValueStaysText() {
        assertThat(((Spec) read(CLEAN.replace("café", "${ODD} $${ODD}")).spec()).from())
                .isEqualTo("a: [b # $1 ${ODD}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            from:          | form:               | line 4: orders: unknown key form; did you mean from?
            max_rate: 5000 | shedule: every 1s   | line 8: orders: unknown key shedule; did you mean schedule?
            column:        | colum:              | line 7: orders: since: unknown key colum; did you mean column?
            from: café     | from:               | line 2: orders: the key from is missing
            backfill       | backfil             | line 3: orders: unknown kind backfil; did you mean backfill?
            max_rate: 5000 | from: other         | line 8: the key from is given twice
            max_rate: 5000 | From: other         | line 8: orders: the key from is given twice
            180d           | 180                 | line 7: orders: since.last: '180' is not a span of time
            180d           | 6M                  | line 7: orders: since.last: '6M' is not a span of time
            5000           | fast                | line 8: orders: max_rate: expected a number
            café           | ${UNSET}            | line 4: the variable UNSET is not set
            café           | [a, b]              | line 4: orders: from: expected a single value
            "    key"      | "\tkey"             | line 5: a tab indents this line
            max_rate: 5000 | schedule: */5 * * * * | quote a value that starts with *
            max_rate: 5000 | zone: Europe/Berln  | did you mean Europe/Berlin?
            max_rate: 5000 | enabled: maybe      | line 8: orders: enabled: 'maybe' is neither true nor false
            jobs:          | job:                | line 1: unknown key job; did you mean jobs?
            orders:        | my orders:          | line 2: a job's name
            """)
    void aMistakeIsNamedWithItsLine(String clean, String typed, String message) {
        assertThatThrownBy(() -> read(CLEAN.replace(clean, typed)))
                .isInstanceOf(Refusal.class)
                .hasMessageStartingWith("jobs.yaml, line ")
                .hasMessageContaining(message);
    }

    @Test
    void aFileThatIsEmptyOrNotUtf8IsRefused() {
        assertThatThrownBy(() -> read("# nothing yet\n")).hasMessageContaining("expected jobs:");
        assertThatThrownBy(() -> read(CLEAN.getBytes(ISO_8859_1))).hasMessageContaining("save it as UTF-8");
    }

    @Test
    void aliasesThatMultiplyOrLoopAreRefused() {
        StringBuilder bomb = new StringBuilder("x-0: &a0 [x]\n");
        for (int level = 1; level < 20; level++) {
            bomb.append("x-%d: &a%d [%s]\n".formatted(level, level, ("*a" + (level - 1) + ", ").repeat(9)));
        }

        assertThatThrownBy(() -> read(bomb + CLEAN)).hasMessageContaining("aliases");
        assertThatThrownBy(() -> read("x-loop: &loop [*loop]\n" + CLEAN)).hasMessageContaining("aliases");
    }
}

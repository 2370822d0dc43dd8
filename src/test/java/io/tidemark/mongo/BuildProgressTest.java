package io.tidemark.mongo;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.Resources;
import io.tidemark.mongo.BuildProgress.Stage;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The recordings are of one build on MongoDB 8.3.7, sampled every 20 ms through mongos and on the primary and the
 * secondary of shard s0, which had 150,000 documents to s1's 350,000. A failpoint held the build after its keys were
 * written, while 65,000 more were inserted. Samples that repeat the one before are left out, as are lock statistics.
 */
class BuildProgressTest {
    private static final String NAMESPACE = "countly_drill.drill_events";
    private static final SortKey KEY = SortKey.of(List.of("cd"));

    @ParameterizedTest
    @ValueSource(strings = {"primary", "secondary", "mongos"})
    void aWholeBuildPassesEveryStepAndNeverGoesBack(String recording) throws IOException {
        List<BuildProgress> shown = new ArrayList<>();
        for (List<BsonDocument> sample : samples(recording)) {
            assertThat(parse(sample).isPresent()).isEqualTo(!sample.isEmpty());
            parse(sample).ifPresent(now -> shown.add(shown.isEmpty() ? now : now.after(shown.getLast())));
        }

        assertThat(shown.stream()
                        .map(BuildProgress::stage)
                        .filter(stage -> stage != Stage.STARTING)
                        .distinct())
                .containsExactly(Stage.SCANNING, Stage.SORTING, Stage.WRITING, Stage.DRAINING);
        assertThat(shown.stream()
                        .map(now -> now.stage().step() * 2 + now.fraction())
                        .toList())
                .isSorted();
    }

    @Test
    void theBuilderCountsAndNotTheClientThatWaitsForIt() throws IOException {
        List<BsonDocument> sample = sampleWith("primary", "45733/150000");

        assertThat(sample).hasSize(2);
        assertThat(parse(sample)).contains(new BuildProgress(Stage.WRITING, 45_733, 150_000, null, 0));
        assertThat(parse(sample.reversed())).isEqualTo(parse(sample));
    }

    @Test
    void aScanWithoutCountersIsTheSort() throws IOException {
        assertThat(parse(sampleWith("primary", "\"Index Build: scanning collection\"")))
                .contains(new BuildProgress(Stage.SORTING, 0, 0, null, 0));
    }

    @Test
    void aSecondarysBuilderIsKnownByItsNamespace() throws IOException {
        List<BsonDocument> sample = sampleWith("secondary", "31926/150000");

        assertThat(sample.getFirst().getDocument("command")).doesNotContainKey("$db");
        assertThat(parse(sample)).contains(new BuildProgress(Stage.SCANNING, 31_926, 150_000, null, 0));
    }

    @Test
    void theSlowestShardIsShownWithTheNumberStillBuilding() throws IOException {
        assertThat(parse(sampleWith("mongos", "92427/350000")))
                .as("s0 is writing keys")
                .contains(new BuildProgress(Stage.SCANNING, 92_427, 350_000, "s1", 2));
        assertThat(parse(sampleWith("mongos", "22000/40000")))
                .contains(new BuildProgress(Stage.DRAINING, 6_000, 25_000, "s0", 2));
        assertThat(parse(sampleWith("mongos", "32000/40000")))
                .contains(new BuildProgress(Stage.DRAINING, 32_000, 40_000, "s1", 1));
    }

    @Test
    void otherBuildsAreNotOurs() throws IOException {
        List<BsonDocument> sample = sampleWith("primary", "45733/150000");

        assertThat(BuildProgress.parse(sample, "other.drill_events", KEY)).isEmpty();
        assertThat(BuildProgress.parse(sample, NAMESPACE + "2", KEY)).isEmpty();
        assertThat(BuildProgress.parse(sample, NAMESPACE, SortKey.of(List.of("ts"))))
                .isEmpty();
    }

    @Test
    void aBuildThatRestartsIsShownToRestart() {
        BuildProgress restarted = new BuildProgress(Stage.SCANNING, 1, 100, null, 0);

        assertThat(restarted.after(new BuildProgress(Stage.WRITING, 50, 100, null, 0)))
                .isEqualTo(restarted);
    }

    private static Optional<BuildProgress> parse(List<BsonDocument> sample) {
        return BuildProgress.parse(sample, NAMESPACE, KEY);
    }

    private static List<BsonDocument> sampleWith(String recording, String text) throws IOException {
        return samples(recording).stream()
                .filter(sample -> sample.toString().contains(text))
                .findFirst()
                .orElseThrow();
    }

    private static List<List<BsonDocument>> samples(String recording) throws IOException {
        return Resources.readLines(Resources.getResource("currentop/" + recording + ".jsonl"), StandardCharsets.UTF_8)
                .stream()
                .map(line -> BsonDocument.parse(line).getArray("ops").stream()
                        .map(BsonValue::asDocument)
                        .toList())
                .toList();
    }
}

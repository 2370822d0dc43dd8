package io.tidemark.ship;

import static io.tidemark.testing.Command.inCheckout;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.tidemark.base.Durations;
import io.tidemark.testing.Command;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Applies k8s/ to a real API server, then plays the node: it runs each container as the server stored it. */
class KubernetesIT {
    private static final Duration LONGEST_STEP = Duration.ofMinutes(2);

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private Cluster cluster;

    @Test
    void everyOverlayIsAdmittedAsRestrictedAndItsContainersDoTheirJobs() throws Exception {
        cluster = new Cluster(box);
        cluster.kubectl("create", "namespace", "tidemark").succeeded();
        cluster.kubectl("label", "namespace", "tidemark", "pod-security.kubernetes.io/enforce=restricted")
                .succeeded();
        for (String overlay : List.of("backfill", "cronjobs", "service")) {
            cluster.kubectl("apply", "--kustomize", inCheckout("k8s/overlays/" + overlay))
                    .succeeded();
        }
        box.pg(Orders.TABLE);

        runsTheParallelJob(cluster.get("job/tidemark-orders-backfill").path("spec"));
        Orders.assertCopied(box);

        box.pg("UPDATE orders SET amount = 1, updated_at = now() WHERE id <= 10");
        for (JsonNode cronJob : cluster.get("cronjobs").path("items")) {
            runsTheCronJob(cronJob.path("spec"));
        }
        Orders.assertCopied(box);
        Orders.assertTotalled(box);

        runsTheService(cluster.get("deployment/tidemark").at("/spec/template"));
    }

    private void runsTheParallelJob(JsonNode job) throws Exception {
        assertRetriesAllButRefusals(job);
        assertThat(job.path("parallelism").asInt()).isGreaterThan(1);
        assertThat(job.has("completions")).isFalse();
        String[] arguments = schedule(job.path("template"));
        Stream.of(box.start(arguments), box.start(arguments)).forEach(pod -> pod.exited(0));
    }

    private void runsTheCronJob(JsonNode cronJob) throws Exception {
        JsonNode job = cronJob.at("/jobTemplate/spec");
        assertRetriesAllButRefusals(job);
        assertThat(cronJob.path("concurrencyPolicy").asText()).isEqualTo("Forbid");
        String[] arguments = schedule(job.path("template"));
        Duration maxTime = Durations.parse(arguments[List.of(arguments).indexOf("--max-time") + 1]);
        assertThat(maxTime.plus(LONGEST_STEP).toSeconds())
                .isLessThan(job.path("activeDeadlineSeconds").asLong());
        box.succeed(arguments);
    }

    private void runsTheService(JsonNode template) throws Exception {
        JsonNode labels = template.at("/metadata/labels");
        assertThat(cluster.get("service/tidemark").at("/spec/selector")).isEqualTo(labels);
        assertThat(cluster.get("poddisruptionbudget/tidemark").at("/spec/selector/matchLabels"))
                .isEqualTo(labels);

        box.set("TIDEMARK_PORT", String.valueOf(Servers.freePort()));
        Program pod = box.start(schedule(template));
        for (String probe : List.of("startupProbe", "readinessProbe", "livenessProbe")) {
            pod.answering(
                    template.at("/spec/containers/0/" + probe + "/httpGet/path").asText());
        }
        assertThat(pod.signal("TERM").exitCode()).isIn(0, 143);
    }

    private static void assertRetriesAllButRefusals(JsonNode job) {
        assertThat(job.path("backoffLimit").asInt()).isPositive();
        JsonNode rule = job.at("/podFailurePolicy/rules/0");
        assertThat(rule.path("action").asText()).isEqualTo("FailJob");
        assertThat(rule.at("/onExitCodes/values")).hasToString("[2]");
    }

    /** Has the pod admitted, gives the sandbox its variables and job file, and returns its arguments. */
    private String[] schedule(JsonNode template) throws Exception {
        JsonNode pod = template.path("spec");
        JsonNode container = pod.at("/containers/0");
        admit(pod).succeeded();
        assertThat(admit(pod.<ObjectNode>deepCopy().without("securityContext")).exitCode())
                .isNotZero();
        assertThat(container.at("/securityContext/readOnlyRootFilesystem").asBoolean())
                .isTrue();
        assertThat(container.at("/resources/limits/memory").asText()).isEqualTo("512Mi");
        assertThat(pod.path("enableServiceLinks").asBoolean(true)).isFalse();
        assertThat(pod.path("terminationGracePeriodSeconds").asLong()).isGreaterThan(LONGEST_STEP.toSeconds());

        String mount = container.at("/volumeMounts/0/mountPath").asText();
        cluster.get("configmap/" + pod.at("/volumes/0/configMap/name").asText())
                .path("data")
                .forEachEntry((file, text) -> box.write(file, text.asText()));
        for (JsonNode variable : container.path("env")) {
            box.set(
                    variable.path("name").asText(),
                    variable.path("value").asText().replace(mount, box.folder.toString()));
        }
        return container.path("args").valueStream().map(JsonNode::asText).toArray(String[]::new);
    }

    private Command admit(JsonNode spec) throws Exception {
        ObjectNode pod =
                JsonNodeFactory.instance.objectNode().put("apiVersion", "v1").put("kind", "Pod");
        pod.putObject("metadata").put("name", "trial");
        pod.set("spec", spec);
        return cluster.kubectl("create", "--dry-run=server", "--filename", box.write("pod.json", pod.toString()));
    }
}

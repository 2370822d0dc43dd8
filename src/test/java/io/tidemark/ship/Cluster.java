package io.tidemark.ship;

import static io.tidemark.testing.Command.tool;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.tidemark.testing.Command;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A real kube-apiserver and etcd on loopback, with no nodes: they validate, default and admit, but run nothing. */
final class Cluster {
    private final Path folder;
    private final int port = Servers.freePort();

    Cluster(Sandbox box) throws IOException, InterruptedException {
        folder = box.folder;
        int etcdPort = Servers.freePort();
        String etcd = "http://127.0.0.1:" + etcdPort;
        box.closing(new Command(
                        folder,
                        tool("kubernetes", "etcd"),
                        "--data-dir=etcd",
                        "--unsafe-no-fsync",
                        "--listen-client-urls=" + etcd,
                        "--advertise-client-urls=" + etcd,
                        "--listen-peer-urls=http://127.0.0.1:" + Servers.freePort()))
                .listening(etcdPort);
        Command.bash(folder, "$1 genrsa -out accounts.key 2048", tool("tools", "openssl"));
        box.write("tokens.csv", "test,test,test,system:masters");
        box.closing(new Command(
                        folder,
                        tool("kubernetes", "kube-apiserver"),
                        "--etcd-servers=" + etcd,
                        "--bind-address=127.0.0.1",
                        "--advertise-address=127.0.0.1",
                        "--endpoint-reconciler-type=none",
                        "--secure-port=" + port,
                        "--cert-dir=certificates",
                        "--token-auth-file=tokens.csv",
                        "--service-cluster-ip-range=10.0.0.0/24",
                        "--service-account-issuer=tidemark-test",
                        "--service-account-key-file=accounts.key",
                        "--service-account-signing-key-file=accounts.key",
                        "--disable-admission-plugins=ServiceAccount",
                        "--shutdown-watch-termination-grace-period=1s"))
                .listening(port);
        Program.eventually(
                "the API server is ready", () -> kubectl("get", "--raw=/readyz").exitCode() == 0);
    }

    Command kubectl(Object... arguments) throws IOException {
        Stream<Object> connection = Stream.of(
                tool("kubernetes", "kubectl"),
                "--kubeconfig=/dev/null",
                "--cache-dir=kubectl",
                "--server=https://127.0.0.1:" + port,
                "--certificate-authority=certificates/apiserver.crt",
                "--token=test",
                "--namespace=tidemark",
                "--warnings-as-errors");
        return new Command(
                folder, Stream.concat(connection, Stream.of(arguments)).toArray());
    }

    JsonNode get(String what) throws IOException, InterruptedException {
        return new ObjectMapper().readTree(kubectl("get", what, "--output=json").succeeded());
    }
}

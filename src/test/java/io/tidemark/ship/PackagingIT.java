package io.tidemark.ship;

import static io.tidemark.testing.Command.inCheckout;
import static io.tidemark.testing.Command.tool;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.tidemark.testing.Command;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.RegisterExtension;

class PackagingIT {
    private static final Path BUILD = inCheckout(System.getProperty("tidemark.binary", "target/quarkus-app"));

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    void anArchiveUnpackedElsewhereRunsAJobAndCompletesCommands() throws Exception {
        Command.bash(box.folder, """
                mkdir 'my tools'
                tar --extract --strip-components=1 --directory 'my tools' --file "$("$1" "$2" dist)"
                ln -s 'my tools/bin/tidemark' tidemark
                """, inCheckout("scripts/archive.sh"), BUILD);
        Orders.create(box);

        box.start(List.of(box.folder.resolve("tidemark").toString()), "run", "orders-totals")
                .exited(0);

        Orders.assertTotalled(box);
        assertThat(Command.bash(box.folder, """
                set +eu
                . 'my tools/share/bash-completion/completions/tidemark'
                COMP_LINE='tidemark backf' COMP_WORDS=(tidemark backf) COMP_CWORD=1
                _complete_tidemark
                echo "${COMPREPLY[@]}"
                """)).isEqualTo("backfill");
    }

    @Test
    @EnabledIfSystemProperty(named = "tidemark.binary", matches = ".+")
    void theImageRunsAJobAsItsUserOnAReadOnlyRoot() throws Exception {
        String bubblewrap = tool("bubblewrap", "bwrap").toString();
        assumeTrue(
                new Command(box.folder, bubblewrap, "--unshare-user", "--ro-bind", "/", "/", "true").exitCode() == 0,
                "this machine allows no user namespaces");
        new Command(box.folder, inCheckout("native/rootfs.sh"), BUILD, "root").succeeded();
        Orders.create(box);
        // A container engine adds these, and Kubernetes the job file.
        Files.createDirectory(box.folder.resolve("root/proc"));
        Files.createDirectory(box.folder.resolve("root/dev"));
        box.write("root/etc/hosts", "127.0.0.1 stores.test");
        box.write("root/etc/resolv.conf", "nameserver 127.0.0.1");
        Files.move(box.folder.resolve("tidemark.yaml"), box.folder.resolve("root/etc/tidemark/tidemark.yaml"));
        box.set("TIDEMARK_POSTGRES_URL", box.postgresUrl(Servers.POSTGRES_PORT).replace("127.0.0.1", "stores.test"))
                .set(
                        "TIDEMARK_CLICKHOUSE_URL",
                        box.clickHouseUrl(Servers.CLICKHOUSE_PORT).replace("127.0.0.1", "stores.test"))
                .set("TIDEMARK_REDIS_URL", "redis://:test@stores.test:" + Servers.REDIS_PORT);
        String container =
                " --unshare-user --uid 65532 --gid 65532 --unshare-pid --as-pid-1 --die-with-parent --ro-bind root /"
                        + " --proc /proc --dev /dev --tmpfs /tmp --chdir /etc/tidemark /usr/bin/tidemark";

        box.start(List.of(bubblewrap), (container.strip() + " run orders-backfill orders-totals").split(" "))
                .exited(0);

        Orders.assertCopied(box);
        Orders.assertTotalled(box);
    }
}

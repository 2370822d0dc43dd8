package io.tidemark.webhook;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.base.Refusal;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The resolver is a fake, and nothing here opens a connection. */
class AddressGuardTest {
    private static AddressGuard resolvingTo(List<String> allowed, String... addresses) {
        return AddressGuard.allowing(
                allowed, _ -> Stream.of(addresses).map(InetAddress::ofLiteral).toArray(InetAddress[]::new));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "127.0.0.1", "127.255.0.9", "0.0.0.0", "10.1.2.3", "172.16.0.1", "172.31.255.255", "192.168.1.1",
                        "100.64.0.1",
                "169.254.0.1", "198.18.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "::127.0.0.1",
                        "::ffff:127.0.0.1",
                "fe80::1", "fc00::1", "fec0::1", "ff02::1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:7f00:1::",
                        "2001::1"
            })
    void refusesAHostWithAnyAddressThatIsNotPublic(String address) {
        assertThatThrownBy(() -> resolvingTo(List.of(), "203.0.113.5", address).resolve("hooks.test"))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining("is not public");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"203.0.113.5", "172.32.0.1", "100.128.0.1", "1.0.0.1", "2001:db8::1", "64:ff9b::203.0.113.5"})
    void returnsThePublicAddressThatItChecked(String address) throws Exception {
        assertThat(resolvingTo(List.of(), address).resolve("hooks.test"))
                .containsExactly(InetAddress.ofLiteral(address));
    }

    @Test
    void seesThroughAMappedAddressInADnsAnswer() throws Exception {
        InetAddress mapped =
                Inet6Address.getByAddress(null, HexFormat.of().parseHex("00000000000000000000ffff7f000001"), null);
        AddressGuard guard = AddressGuard.allowing(List.of("::/0"), _ -> new InetAddress[] {mapped});
        assertThatThrownBy(() -> guard.resolve("hooks.test")).isInstanceOf(Refusal.class);
    }

    @Test
    void allowsListedNetworksButNeverAMetadataService() throws Exception {
        List<String> allowed = List.of("10.1.0.0/16", "169.254.0.0/16", "fd00::/8");
        assertThat(resolvingTo(allowed, "10.1.2.3", "fd12::1").resolve("hooks.test"))
                .hasSize(2);
        for (String address : List.of("10.2.0.1", "169.254.169.254", "fd00:ec2::254", "fe80::1")) {
            assertThatThrownBy(() -> resolvingTo(allowed, address).resolve("hooks.test"), address)
                    .isInstanceOf(Refusal.class);
        }
        assertThatThrownBy(() -> AddressGuard.network("10.0.0.0/33")).hasMessageContaining("is not a network");
        assertThatThrownBy(() -> AddressGuard.network("hooks.test")).hasMessageContaining("is not a network");
    }
}

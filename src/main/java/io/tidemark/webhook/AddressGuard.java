package io.tidemark.webhook;

import com.google.common.net.InetAddresses;
import io.smallrye.common.net.CidrAddress;
import io.tidemark.base.Refusal;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;

/** Decides which addresses a host name may lead to. The caller connects to what it returns, and resolves no more. */
final class AddressGuard {
    @FunctionalInterface
    interface Resolver {
        InetAddress[] resolve(String host) throws UnknownHostException;
    }

    private final Predicate<InetAddress> permitted;
    private final Resolver resolver;

    private AddressGuard(Predicate<InetAddress> permitted, Resolver resolver) {
        this.permitted = permitted;
        this.resolver = resolver;
    }

    /** For the operator's own URLs. */
    static AddressGuard trusting(Resolver resolver) {
        return new AddressGuard(_ -> true, resolver);
    }

    /** Permits public addresses and the given networks, but never a cloud's metadata service. */
    static AddressGuard allowing(List<String> networks, Resolver resolver) {
        Predicate<InetAddress> unicast = anyOf("0.0.0.0/1", "128.0.0.0/2", "192.0.0.0/3", "2000::/3");
        Predicate<InetAddress> internal = anyOf(
                "0.0.0.0/8",
                "10.0.0.0/8",
                "100.64.0.0/10",
                "127.0.0.0/8",
                "169.254.0.0/16",
                "172.16.0.0/12",
                "192.0.0.0/24",
                "192.168.0.0/16",
                "198.18.0.0/15",
                "2001::/32", // Teredo and 6to4 tunnel to any IPv4 address
                "2002::/16");
        Predicate<InetAddress> metadata =
                anyOf("169.254.169.254", "169.254.170.0/24", "100.100.100.200", "168.63.129.16", "fd00:ec2::/32");
        Predicate<InetAddress> permitted = unicast.and(internal.negate())
                .or(anyOf(networks.toArray(String[]::new)))
                .and(metadata.negate());
        Predicate<InetAddress> nat64 = network("64:ff9b::/96");
        return new AddressGuard(
                address -> permitted.test(nat64.test(address) || isMapped(address) ? lastFour(address) : address),
                resolver);
    }

    /** Reads {@code 10.0.0.0/8}, or one address. */
    static Predicate<InetAddress> network(String text) {
        try {
            String[] parts = text.strip().split("/", 2);
            InetAddress base = InetAddresses.forString(parts[0]);
            int bits = parts.length == 2 ? Integer.parseInt(parts[1]) : base.getAddress().length * 8;
            CidrAddress network = CidrAddress.create(base, bits);
            return address -> network.matches(address.getAddress());
        } catch (IllegalArgumentException e) {
            throw new Refusal("'" + text + "' is not a network: write it like 10.1.0.0/16");
        }
    }

    /** Blocks. Refuses the host if any of its addresses is not permitted. */
    List<InetAddress> resolve(String host) throws UnknownHostException {
        List<InetAddress> addresses = List.of(resolver.resolve(host));
        for (InetAddress address : addresses) {
            if (!permitted.test(address)) {
                throw new Refusal("%s has the address %s, which is not public; see allow_networks"
                        .formatted(host, InetAddresses.toAddrString(address)));
            }
        }
        return addresses;
    }

    private static Predicate<InetAddress> anyOf(String... networks) {
        return Arrays.stream(networks).map(AddressGuard::network).reduce(_ -> false, Predicate::or);
    }

    private static boolean isMapped(InetAddress address) {
        return address instanceof Inet6Address && InetAddresses.isMappedIPv4Address(address.getHostAddress());
    }

    private static InetAddress lastFour(InetAddress address) {
        byte[] bytes = address.getAddress();
        return InetAddresses.fromInteger(ByteBuffer.wrap(bytes).getInt(bytes.length - 4));
    }
}

package io.tidemark.webhook;

/**
 * A server that calls go to. Those for one origin share connections.
 *
 * @param host as in a URL, so an IPv6 address is in brackets
 */
record Origin(boolean secure, String host, int port) {
    static int usualPort(boolean secure) {
        return secure ? 443 : 80;
    }

    String hostHeader() {
        return port == usualPort(secure) ? host : toString();
    }

    @Override
    public String toString() {
        return host + ":" + port;
    }
}

package io.tidemark.webhook;

/**
 * A server that calls go to. Those for one origin share connections.
 *
 * @param host as in a URL, so an IPv6 address is in brackets
 */
record Origin(boolean secure, String host, int port) {
    @Override
    public String toString() {
        return host + ":" + port;
    }
}

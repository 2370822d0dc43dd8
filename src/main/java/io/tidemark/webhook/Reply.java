package io.tidemark.webhook;

import java.util.Set;

/**
 * How a call ended.
 *
 * @param status the HTTP status, or {@link #NONE} or {@link #FORBIDDEN_ADDRESS}
 * @param retryAfter the header, or empty
 */
record Reply(int status, String retryAfter, String problem) {
    static final int NONE = 0;
    static final int FORBIDDEN_ADDRESS = -1;

    private static final Set<Integer> UNAVAILABLE = Set.of(NONE, 429, 502, 503, 504);
    private static final Set<Integer> ABOUT_THE_EVENT = Set.of(400, 409, 413, 422);

    private static final Reply SUCCESS = new Reply(200, "", "");

    static Reply of(int status, String retryAfter) {
        return switch (status / 100) {
            case 2 -> SUCCESS;
            case 3 -> new Reply(status, retryAfter, "HTTP " + status + "; redirects are not followed");
            default -> new Reply(status, retryAfter, "HTTP " + status);
        };
    }

    boolean isSuccess() {
        return status / 100 == 2;
    }

    /** Whether this failure speaks against the endpoint. An event that has failed before may be the cause itself. */
    boolean blamesEndpoint(Event event) {
        return UNAVAILABLE.contains(status) || (event.attempts() == 0 && !ABOUT_THE_EVENT.contains(status));
    }
}

package io.tidemark.web;

/** How a job looks at a glance. The stylesheet has a colour and a sign for each. */
public enum Tone {
    BAD,
    WARN,
    BUSY,
    GOOD,
    IDLE
}

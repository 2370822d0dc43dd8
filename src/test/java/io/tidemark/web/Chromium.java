package io.tidemark.web;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.microsoft.playwright.Browser;
import com.microsoft.playwright.BrowserType;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Playwright;
import io.tidemark.testing.Program;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The machine's own Chromium, headless and kept off the network. Playwright downloads none. */
final class Chromium implements AutoCloseable {
    private static final String MISSING = "the dashboard's test needs Chromium: put it on PATH, or name it in CHROMIUM";
    private static final List<String> FLAGS = List.of(
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync");

    private final Playwright playwright;
    private final Browser browser;

    /** Without a Chromium the test is skipped, except in CI. */
    Chromium() {
        Optional<Path> program = find();
        assumeTrue(program.isPresent() || "true".equals(System.getenv("CI")), MISSING);
        var options = new BrowserType.LaunchOptions()
                .setExecutablePath(program.orElseThrow(() -> new IllegalStateException(MISSING)))
                .setArgs(FLAGS);
        playwright = Playwright.create(
                new Playwright.CreateOptions().setEnv(Map.of("PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD", "1")));
        browser = playwright.chromium().launch(options);
    }

    /** A window with no cookies. */
    Page open(Program serve) {
        Page page = browser.newPage(new Browser.NewPageOptions().setBaseURL(serve.url()));
        page.setDefaultTimeout((double) Program.PATIENCE.toMillis());
        return page;
    }

    private static Optional<Path> find() {
        return Optional.ofNullable(System.getenv("CHROMIUM"))
                .map(Path::of)
                .or(() -> Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
                        .flatMap(folder -> Stream.of("chromium", "chromium-browser", "google-chrome")
                                .map(name -> Path.of(folder, name)))
                        .filter(Files::isExecutable)
                        .findFirst());
    }

    @Override
    public void close() {
        playwright.close();
    }
}

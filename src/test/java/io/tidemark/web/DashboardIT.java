package io.tidemark.web;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static org.assertj.core.api.BDDAssertions.then;

import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.assertions.PlaywrightAssertions;
import com.microsoft.playwright.options.AriaRole;
import com.microsoft.playwright.options.ColorScheme;
import io.tidemark.testing.Mongod;
import io.tidemark.testing.Program;
import io.tidemark.testing.Proxy;
import io.tidemark.testing.RedisServer;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.bson.Document;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** The dashboard in a browser. Each test has a job of its own, and leaves a screenshot in target/screenshots. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DashboardIT {
    private static final String INDEX_BUILD_HANGS = "hangIndexBuildDuringBulkLoadPhase";

    private final Sandbox box = new Sandbox();
    private final List<String> complaints = new ArrayList<>();
    private Chromium chromium;
    private Mongod mongod;
    private Program serve;
    private Page page;

    @BeforeAll
    void serve() throws Exception {
        chromium = box.closing(new Chromium());
        PlaywrightAssertions.setDefaultAssertionTimeout((double) Program.PATIENCE.toMillis());
        mongod = box.closing(Mongod.start());
        Shop.table(box, "slow", 20_000);
        Shop.tableWithRejects(box, "odd");
        Shop.view(box);
        serve = box.set("TIDEMARK_TOKEN", Shop.TOKEN)
                .set("TIDEMARK_MONGODB_URL", "mongodb://" + mongod.address())
                .set(
                        "TIDEMARK_REDIS_URL",
                        box.closing(new RedisServer("--appendonly yes")).url())
                .set(
                        "AWAY",
                        "http://127.0.0.1:" + box.closing(refusingReceiver()).port())
                .jobs("""
                        jobs:
                          slow: {kind: backfill, from: slow, max_rate: 10}
                          odd: {kind: backfill, from: odd}
                          broken-with-a-name-that-is-much-too-long-for-the-screen-of-a-phone:
                            {kind: backfill, schedule: every 1s, from: '"%s"'}
                          latest: {kind: rebuild, view: latest_mv}
                          visits: {kind: copy, from: site.visits, order_by: [n, _id], max_rate: 1}
                          hooks: {kind: webhook, from: slow, key: id, endpoints: {name: away, url: "${AWAY}", secret: "a secret"}}
                        """.formatted(Shop.MARKUP.replace("\"", "")))
                .serve();
    }

    @AfterAll
    void stop() throws Exception {
        box.close();
    }

    @BeforeEach
    void openAWindow() {
        complaints.clear();
        page = chromium.open(serve);
        page.onPageError(complaints::add);
        page.onConsoleMessage(message -> complainIf(message.text().contains("Content Security"), message.text()));
        page.onRequest(request -> complainIf(!request.url().startsWith(serve.url()), request.url()));
    }

    @AfterEach
    void noScriptFailedAndNothingCameFromElsewhere() {
        page.close();
        then(complaints).isEmpty();
    }

    @Test
    void theOverviewSaysWhatIsWrongInLightAndDarkAndOnAPhone() {
        page.navigate("/");
        page.getByLabel("Token").fill("wrong");
        page.keyboard().press("Enter");
        assertThat(page.getByRole(AriaRole.ALERT)).hasText("That is not the token.");
        visit("/");

        assertThat(page.locator("h1")).containsText("attention");
        assertThat(page.locator(".concerns")).containsText("<b id=bold>&amp;</b>");
        assertThat(page.locator("#bold")).hasCount(0);
        assertThat(page.locator("body")).hasCSS("background-color", "rgb(244, 246, 248)");
        photograph("overview");

        page.keyboard().press("/");
        page.keyboard().type("rebuild");
        page.waitForResponse(serve.url() + "/", () -> {});
        assertThat(page.locator("tbody tr:visible a")).hasText(new String[] {"latest"});
        assertThat(page.getByLabel("Filter jobs")).isFocused();

        page.emulateMedia(new Page.EmulateMediaOptions().setColorScheme(ColorScheme.DARK));
        page.getByLabel("Filter jobs").clear();
        assertThat(page.locator("body")).hasCSS("background-color", "rgb(14, 19, 24)");
        fitsAPhone("overview-phone");

        page.context().setOffline(true);
        assertThat(page.locator("#stale")).containsText("Not live since");
        page.context().setOffline(false);
        assertThat(page.locator("#stale")).isHidden();

        button("Sign out").click();
        assertThat(page.getByLabel("Token")).isVisible();
        then(page.navigate("/").status()).isEqualTo(401);
    }

    @Test
    void aBackfillIsRunPausedAndCancelledByKeyboard() {
        visit("/jobs/slow");
        assertThat(page.locator("#plan")).containsText("COPY (SELECT");

        button("Run").press("Enter");
        assertThat(page.locator("#state")).hasText("running");
        assertThat(page.locator("#map .done").first()).isVisible();
        assertThat(page.locator("#chart canvas")).isVisible();
        photograph("backfill");

        button("Pause").press("Enter");
        assertThat(button("Resume")).isFocused();
        then(box.state("slow")).isEqualTo("paused");

        askToCancel();
        page.keyboard().press("Enter");
        assertThat(page.getByRole(AriaRole.DIALOG)).isHidden();
        button("Resume").press("Enter");
        assertThat(page.locator("#state")).hasText("running");

        askToCancel();
        page.keyboard().press("Tab");
        page.keyboard().press("Enter");
        assertThat(page.locator("#state")).hasText("cancelled");
    }

    @Test
    void rejectsAreShownAsTextRetriedAndWaived() {
        visit("/jobs/odd");
        button("Run").click();
        assertThat(page.locator("#rejects")).containsText(Shop.MARKUP);
        button("Verify").click();
        assertThat(page.locator("#verdict")).containsText(Shop.MARKUP);
        assertThat(page.locator("#bold")).hasCount(0);
        fitsAPhone("rejects-phone");

        box.pg("UPDATE odd SET cents = 2 WHERE code = 'b'");
        button("Retry rejects").click();
        assertThat(page.locator("#rejects h2")).containsText("1 open");
        button("Waive rejects…").click();
        button("Waive rejects").click();
        assertThat(page.locator("#state")).hasText("done");
        assertThat(page.locator("#rejects")).hasCount(0);
    }

    @Test
    void aRebuildShowsItsPhasesAndWaitsToBePromoted() {
        visit("/jobs/latest");
        page.getByText("More").click();
        button("Run up to the swap").click();
        assertThat(page.locator("#steps [aria-current]")).hasText("ready");
        then(box.ch("SELECT count() FROM latest")).isEqualTo("0");
        photograph("rebuild");

        button("Promote…").click();
        button("Promote").click();
        assertThat(page.locator("#state")).hasText("done");
        then(box.ch("SELECT count() FROM latest")).isEqualTo("100");
    }

    @Test
    void theIndexBarGivesWayToTheCopysBar() {
        mongod.client()
                .getDatabase("site")
                .getCollection("visits")
                .insertMany(IntStream.range(0, 5_000)
                        .mapToObj(n -> new Document("n", n))
                        .toList());
        mongod.hold(INDEX_BUILD_HANGS, "{iteration: 1250, indexNames: ['n_1__id_1']}");
        visit("/jobs/visits");
        assertThat(page.locator("#indexes .pill")).hasText("missing");

        button("Build missing indexes").click();
        assertThat(page.locator("#steps [aria-current]")).hasText("writing index keys");
        assertThat(page.locator("#note")).containsText("collection 1 of 1 · step 3 of 4");
        assertThat(page.locator("#bar")).hasText(Pattern.compile("2[45]%"));
        photograph("index");

        button("Run").click();
        assertThat(page.locator("#state")).hasText("running");
        mongod.release(INDEX_BUILD_HANGS);
        assertThat(page.locator("#note")).containsText("copying");
        assertThat(page.locator("#steps")).hasCount(0);
        assertThat(page.locator("#bar")).isVisible();
        assertThat(page.locator("#indexes .pill")).hasText("ready");
    }

    @Test
    void aHookQueueShowsItsDepthAndEndpoints() {
        Shop.api(serve)
                .body("[{\"id\": 1}, {\"id\": 2}, {\"id\": 3}]")
                .post("/api/jobs/hooks/events")
                .then()
                .statusCode(202);
        visit("/jobs/hooks");
        assertThat(page.locator(".figures")).containsText(Pattern.compile("backlog\\s*3"));
        assertThat(page.locator("#endpoints tbody")).containsText(Pattern.compile("away\\w+\\s+3"));
        assertThat(page.locator("#endpoints .text")).not().isEmpty();
        photograph("hooks");
    }

    private static Proxy refusingReceiver() throws IOException {
        Proxy receiver = new Proxy(Servers.freePort());
        receiver.down(true);
        return receiver;
    }

    /** Signing in leads to the page that was asked for. */
    private void visit(String path) {
        page.navigate(path);
        page.getByLabel("Token").fill(Shop.TOKEN);
        page.keyboard().press("Enter");
        assertThat(page.locator("#live")).isVisible();
        page.waitForLoadState();
        then(page.url()).isEqualTo(serve.url() + path);
    }

    private void askToCancel() {
        page.getByText("More").press("Enter");
        button("Cancel the run…").press("Enter");
        assertThat(button("Go back")).isFocused();
    }

    private Locator button(String name) {
        return page.getByRole(
                        AriaRole.BUTTON,
                        new Page.GetByRoleOptions().setName(name).setExact(true))
                .first();
    }

    private void fitsAPhone(String name) {
        page.setViewportSize(360, 740);
        Program.eventually(
                "nothing sticks out",
                () -> page.evaluate("document.documentElement.scrollWidth").equals(360));
        photograph(name);
    }

    private void photograph(String name) {
        page.screenshot(
                new Page.ScreenshotOptions().setFullPage(true).setPath(Path.of("target/screenshots", name + ".png")));
    }

    private void complainIf(boolean wrong, String what) {
        if (wrong) {
            complaints.add(what);
        }
    }
}

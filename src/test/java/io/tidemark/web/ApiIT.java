package io.tidemark.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.hamcrest.Matchers.contains;
import static org.hamcrest.Matchers.containsInAnyOrder;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.equalTo;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.hasItems;
import static org.hamcrest.Matchers.hasSize;
import static org.hamcrest.Matchers.not;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.restassured.http.Cookie;
import io.restassured.path.json.JsonPath;
import io.restassured.response.ValidatableResponse;
import io.restassured.specification.RequestSpecification;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** The API and who may use it. All tests share one process, and each has a job of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ApiIT {
    private final Sandbox box = new Sandbox();
    private Program serve;

    @BeforeAll
    void serve() {
        for (String table : List.of("orders", "slow", "checked", "guarded", "loose")) {
            Shop.table(box, table, table.equals("slow") ? 20_000 : 500);
        }
        Shop.tableWithRejects(box, "odd");
        Shop.view(box);
        serve = box.set("TIDEMARK_TOKEN", Shop.TOKEN).jobs("""
                jobs:
                  orders: {kind: backfill, from: orders}
                  slow: {kind: backfill, from: slow, max_rate: 10}
                  checked: {kind: backfill, from: checked}
                  guarded: {kind: backfill, from: guarded}
                  odd: {kind: backfill, from: odd}
                  missing: {kind: backfill, from: nowhere}
                  leaky: {kind: backfill, from: orders, where: "${TIDEMARK_TOKEN}"}
                  daily: {kind: totals, from: sales, to: daily, day: day, changed_at: at, source_keeps: forever, columns: {n: count(*)}}
                """).serve();
    }

    @AfterAll
    void stop() throws Exception {
        box.close();
    }

    @Test
    void runsAJobAndReportsAsTheCommandDoes() throws Exception {
        get("").body("job", hasItems("orders", "slow", "odd"));
        get("/orders/plan").body("facts.source", containsString("orders")).body("sql", hasItem(containsString("COPY")));

        post("/orders/run", "").statusCode(202).body("job", equalTo("orders"));
        Shop.await(box, "orders", "done");

        assertThat(box.ch("SELECT count(), sum(cents) FROM orders")).isEqualTo("500|125250");
        assertThat(new ObjectMapper().readTree(get("/orders").extract().asString()))
                .isEqualTo(box.succeed("status", "orders", "--json").json());
        get("/orders/units").body("rows.sum()", equalTo(500)).body("findAll { it.done < it.units }", hasSize(0));

        post("/orders/run", "{\"again\": true}").statusCode(202);
        Shop.await(box, "orders", "done");
        get("/orders/runs").body("state", contains("done", "done"));
        get("/orders/runs?limit=1").body("", hasSize(1));
    }

    @Test
    void pausesResumesAndCancels() {
        post("/slow/run", "").statusCode(202);
        Program.eventually("rows arrive", () -> box.rows("slow") > 0);
        post("/slow/pause", "").statusCode(200).body("state", equalTo("paused"));
        post("/slow/resume", "").statusCode(200).body("state", equalTo("running"));
        post("/slow/cancel", "").statusCode(200).body("state", equalTo("cancelled"));
        assertThat(box.pg("SELECT count(*) FROM tidemark.backfills_in_progress WHERE job = 'slow'"))
                .isEqualTo("0");
    }

    @Test
    void verifiesAndRepairsAlsoInTheBackground() throws Exception {
        post("/checked/run", "").statusCode(202);
        Shop.await(box, "checked", "done");
        box.pg("UPDATE checked SET cents = 0 WHERE id = 7");

        post("/checked/verify", "{\"repair\": false}")
                .statusCode(200)
                .body("repaired", equalTo(0))
                .body("differences.type", contains("changed"))
                .body("differences.key", contains("7"));

        Connection lock = box.connection();
        Sandbox.query(lock, "BEGIN; LOCK checked");
        post("/checked/verify", "{\"repair\": true, \"background\": true}").statusCode(202);
        Sandbox.query(lock, "COMMIT");
        Program.eventually("repaired", () -> get("/checked").extract().<Integer>path("verdict.repaired") == 1);
        assertThat(box.ch("SELECT cents FROM checked WHERE id = 7")).isEqualTo("0");

        Sandbox.query(lock, "BEGIN; LOCK checked");
        Program.eventually(
                "the last verify has let go",
                () -> post("/checked/verify", "{\"background\": true}")
                                .extract()
                                .statusCode()
                        == 202);
        Sandbox.query(lock, "DROP TABLE checked; COMMIT");
        Program.eventually(
                "the page tells of the failure",
                () -> Shop.api(serve).get("/jobs/checked").asString().contains("The verify failed"));
    }

    @Test
    void listsRetriesAndWaivesRejects() {
        post("/odd/run", "").statusCode(202);
        Shop.await(box, "odd", "incomplete");
        get("/odd/rejects")
                .body("key", containsInAnyOrder("b", Shop.MARKUP))
                .body("column", contains("cents", "cents"));

        box.pg("UPDATE odd SET cents = 2 WHERE code = 'b'");
        post("/odd/rejects/retry", "").statusCode(200).body("retried", equalTo(2), "open", equalTo(1));
        post("/odd/rejects/waive", "").statusCode(200).body("waived", equalTo(1));

        assertThat(box.state("odd")).isEqualTo("done");
        assertThat(box.ch("SELECT code, cents FROM odd ORDER BY code")).isEqualTo("a|1\nb|2");
    }

    @Test
    void dryRunsAndChartsThroughput() {
        box.pg("CREATE TABLE sales AS SELECT date '2026-03-01' AS day, now() AS at");
        post("/daily/dry-run", "").statusCode(200).body("rows.flatten()", hasItem(containsString("2026-03-01")));
        assertThat(box.pg("SELECT to_regclass('daily') IS NULL")).isEqualTo("t");

        box.pg("""
                INSERT INTO tidemark.throughput
                SELECT 'daily', date_bin('10 s', now(), 'epoch') - n * interval '10 s', 60 FROM generate_series(1, 1000) n
                """);
        List<Float> rates = get("/daily/throughput?span=24h").extract().path("rate");
        assertThat(rates).hasSize(120).startsWith(0f).contains(6f);
        assertThat(Math.round(rates.stream().mapToDouble(rate -> rate * 720).sum()))
                .isEqualTo(60_000);
    }

    @Test
    void runsJobsThatAreInNoFileButTakesNoSql() {
        Shop.api(serve)
                .body("{\"keys\": {\"from\": \"loose\", \"where\": \"id < 5\"}}")
                .post("/api/backfill")
                .then()
                .statusCode(422)
                .body("error", containsString("does not take the key where"));
        Shop.api(serve)
                .body("{\"keys\": {\"from\": \"loose\"}}")
                .post("/api/backfill")
                .then()
                .statusCode(202);
        Shop.api(serve)
                .body("{\"keys\": {\"view\": \"latest_mv\"}}")
                .post("/api/rebuild")
                .then()
                .statusCode(202);

        Shop.await(box, "backfill:loose", "done");
        Shop.await(box, "rebuild:latest_mv", "done");
        assertThat(box.ch("SELECT (SELECT count() FROM loose), (SELECT count() FROM latest)"))
                .isEqualTo("500|100");
        get("/backfill:loose").body("rows", equalTo(500));
    }

    @Test
    void namesTheCauseOfWhatItRefuses() {
        refused(post("/ordres/pause", ""), 404, "there is no job ordres; did you mean orders?");
        refused(post("/missing/run", ""), 422, "PostgreSQL has no table or view nowhere");
        refused(post("/missing/run", "{\"agian\": true}"), 400, "unknown key agian; did you mean again?");
        refused(post("/missing/run", "{\"force\": \"no\"}"), 400, "force has a value of the wrong type");
        refused(post("/missing/run", "{"), 400, "the body is not a JSON object");
        refused(post("/missing/run", "null"), 400, "the body is not a JSON object");
        refused(post("/missing/run", "{\"from\": \"2026-03-01\"}"), 422, "does not apply to a backfill job");
        refused(post("/missing/run?again=true", ""), 422, "options go in the JSON body");
        refused(post("/missing/indexes/build", ""), 422, "is not a copy job");
        refused(get("/missing/runs?limit=-1"), 422, "limit is a number");
        refused(get("/missing/throughput?span=8d"), 422, "from 10s to 7d");
        refused(get("/missing/nothing"), 404, "there is nothing at");
        get("/missing/pause").statusCode(405);
        get("/leaky/plan").body("error", containsString("column")).body(not(containsString(Shop.TOKEN)));
        assertThat(box.state("missing")).isEqualTo("new");
    }

    @Test
    void describesItselfInTheDialectThatItSpeaks() {
        JsonPath description = Shop.api(serve).get("/q/openapi?format=json").jsonPath();
        assertThat(description.getMap("components.schemas.Status.properties").keySet())
                .isEqualTo(get("/missing").extract().jsonPath().getMap("").keySet());
        assertThat(description.getString("components.securitySchemes.token.scheme"))
                .isEqualTo("bearer");
        assertThat(description.getString("paths.'/api/jobs/{job}/run'.post")).contains("RunOptions", "202");
        assertThat(description.<String, Object>getMap("paths").keySet()).allMatch(path -> path.startsWith("/api/"));
    }

    @Test
    void everythingButTheProbesAndTheSignInPageNeedsTheToken() {
        Map<String, Map<String, Object>> paths =
                Shop.api(serve).get("/q/openapi?format=json").jsonPath().getMap("paths");
        assertThat(paths).hasSizeGreaterThan(10);
        paths.forEach((path, methods) -> methods.keySet()
                .forEach(method -> serve.http()
                        .header("Authorization", "Bearer " + Shop.TOKEN + "x")
                        .request(method, path.replaceAll("\\{\\w+}", "guarded"))
                        .then()
                        .statusCode(401)));
        for (String path : List.of("/", "/jobs/guarded", "/jobs/orders/plan", "/q/openapi", "/static/dashboard.js")) {
            serve.http().get(path).then().statusCode(401).body(not(containsString("backfill")));
        }
        List.of("/q/health/live", "/q/health/ready", "/q/metrics", "/sign-in").forEach(serve::answering);
    }

    @Test
    void aRequestWithNoTokenLeavesNothingBehind() {
        serve.http().request("ODD", "/no-such-page").then().statusCode(401);
        serve.http()
                .multiPart("file", "file", new byte[20_000])
                .post("/sign-in")
                .then()
                .statusCode(413);
        assertThat(serve.http().get("/q/metrics").asString()).doesNotContain("ODD", "no-such-page");
    }

    @Test
    void aCookieActsOnlyFromTheDashboardsOwnPages() {
        signIn("wrong", "/").statusCode(401).cookies(Map.of());
        signIn(Shop.TOKEN, "//example.com").header("Location", "/");
        Cookie pass = signIn(Shop.TOKEN, "/jobs/guarded")
                .statusCode(303)
                .header("Location", "/jobs/guarded")
                .extract()
                .detailedCookie(Access.COOKIE);
        assertThat(pass.isHttpOnly()).isTrue();
        assertThat(pass.getSameSite()).isEqualTo("Lax");
        assertThat(pass.getValue()).doesNotContain(Shop.TOKEN);

        String pause = "/api/jobs/guarded/pause";
        with(pass).post(pause).then().statusCode(401);
        with(pass).header("Origin", "http://127.0.0.1:1").post(pause).then().statusCode(403);
        with(pass).header("Origin", "null").post(pause).then().statusCode(403);
        with(pass).header("Sec-Fetch-Site", "same-site").post(pause).then().statusCode(403);
        with(pass).get("/api/jobs/guarded").then().body("state", equalTo("new"));

        with(pass).header("Origin", serve.url()).post(pause).then().body("state", equalTo("paused"));
    }

    private ValidatableResponse signIn(String token, String next) {
        return serve.http()
                .redirects()
                .follow(false)
                .formParams("token", token, "next", next)
                .post("/sign-in")
                .then();
    }

    private RequestSpecification with(Cookie pass) {
        return serve.http().cookie(pass.getName(), pass.getValue());
    }

    private ValidatableResponse get(String path) {
        return Shop.api(serve).get("/api/jobs" + path).then();
    }

    private ValidatableResponse post(String path, String body) {
        RequestSpecification request = Shop.api(serve);
        return (body.isEmpty() ? request : request.body(body))
                .post("/api/jobs" + path)
                .then();
    }

    private static void refused(ValidatableResponse response, int status, String cause) {
        response.statusCode(status).body("error", containsString(cause));
    }
}

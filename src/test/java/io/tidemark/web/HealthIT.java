package io.tidemark.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.equalTo;
import static org.hamcrest.Matchers.not;

import io.restassured.response.Response;
import io.tidemark.testing.Program;
import io.tidemark.testing.Proxy;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class HealthIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    private Program serve;

    @Test
    void onlyTheLedgerAndRedisFailReadinessAndNoStoreFailsLiveness() throws Exception {
        Proxy ledger = box.closing(new Proxy(Servers.POSTGRES_PORT));
        Proxy postgres = box.closing(new Proxy(Servers.POSTGRES_PORT));
        Proxy redis = box.closing(new Proxy(Servers.REDIS_PORT));
        Proxy clickHouse = box.closing(new Proxy(Servers.CLICKHOUSE_PORT));
        Proxy mongo = box.closing(new Proxy(Servers.MONGODB_PORT));
        serve = box.set("TIDEMARK_LEDGER_URL", box.postgresUrl(ledger.port()))
                .set("TIDEMARK_POSTGRES_URL", box.postgresUrl(postgres.port()))
                .set("TIDEMARK_REDIS_URL", "redis://:test@127.0.0.1:" + redis.port())
                .set("TIDEMARK_CLICKHOUSE_URL", box.clickHouseUrl(clickHouse.port()))
                .set("TIDEMARK_MONGODB_URL", "mongodb://127.0.0.1:" + mongo.port())
                .set("TIDEMARK_TOKEN", Shop.TOKEN)
                .jobs("jobs: {orders: {kind: backfill, from: orders}}")
                .serve();

        postgres.down(true);
        clickHouse.down(true);
        mongo.down(true);
        awaitReadiness(200, "postgres", "down: ");
        awaitReadiness(200, "clickhouse", "down: ");
        awaitReadiness(200, "mongodb", "down: ");
        Shop.api(serve)
                .get("/api/jobs/orders/plan")
                .then()
                .statusCode(503)
                .body("error", containsString("POSTGRES_URL"));

        redis.down(true);
        awaitReadiness(503, "redis", "down: ");
        Program.eventually(
                "the dashboard says so",
                () -> Shop.api(serve).get("/").asString().contains("No job can run"));
        redis.down(false);
        awaitReadiness(200, "redis", "up");

        ledger.down(true);
        awaitReadiness(503, "ledger", "down: ");
        assertThat(metrics()).contains("tidemark_ledger_up 0").doesNotContain("tidemark_state");
        for (String path : new String[] {"/api/jobs", "/"}) {
            Shop.api(serve)
                    .get(path)
                    .then()
                    .statusCode(503)
                    .body(containsString("TIDEMARK_LEDGER_URL"))
                    .body(not(containsString("test:test")))
                    .body(not(containsString("io.tidemark")));
        }
        ledger.down(false);
        awaitReadiness(200, "ledger", "up");
        Program.eventually("the metrics are back", () -> metrics().contains("tidemark_ledger_up 1"));
    }

    @Test
    void withoutATokenOnlyTheProbesAnswer() {
        serve = box.serve();
        serve.http().get("/q/metrics").then().statusCode(200);
        for (String path : new String[] {"/", "/sign-in", "/api/jobs", "/q/openapi"}) {
            serve.http()
                    .header("Authorization", "Bearer ")
                    .get(path)
                    .then()
                    .statusCode(404)
                    .body("error", containsString("set TIDEMARK_TOKEN"));
        }
    }

    private void awaitReadiness(int status, String store, String report) {
        Program.eventually(store + " is " + report, () -> {
            serve.http().get("/q/health/live").then().statusCode(200).body("status", equalTo("UP"));
            Response ready = serve.http().get("/q/health/ready");
            return ready.statusCode() == status
                    && ready.<String>path("checks[0].data." + store).startsWith(report);
        });
    }

    private String metrics() {
        return serve.http().get("/q/metrics").then().statusCode(200).extract().asString();
    }
}

package io.tidemark.copy;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.util.List;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("many-starts")
class CopyIT {
    /** A value of every type that an _id can have, each with its own text. */
    private static final List<String> KEYS = List.of(
            "MinKey",
            "null",
            "-1.5",
            "7",
            "NumberLong('9007199254740993')",
            "NumberDecimal('19.99')",
            "''",
            "'b'",
            "{a: 1}",
            "{a: {b: 'x'}}",
            "BinData(0, '/wA=')",
            "UUID('3b241101-e2bb-4255-8caf-4136c566a962')",
            "ObjectId('65f000000000000000000001')",
            "false",
            "ISODate('2026-01-02T03:04:05.678Z')",
            "Timestamp(1, 2)",
            "MaxKey");

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Source source = Source.of(box);

    @Test
    void valuesArriveUnchangedOrAreSetAside() {
        source.insert("sales", """
                {_id: ObjectId('65f000000000000000000001'), amount: NumberDecimal('19.99'), n: 3.0,
                 big: NumberDecimal('12345678901234567890.123456789012'), at: ISODate('1965-01-02T03:04:05.678Z'),
                 u: UUID('3b241101-e2bb-4255-8caf-4136c566a962'), raw: BinData(0, '/wA='), tags: ['a', 5],
                 up: {cc: 'DE', at: ISODate('2026-01-01T00:00:00Z')}, items: [{sku: 'x'}, {}], 'a.b': 1, a: {b: 2},
                 doc: {'a.b': 1, a: {b: 2}}, other: [1, 2.5, null]}""", "{_id: 2, amount: 0}");
        source.insert(
                "sales",
                "{_id: 'cents', amount: NumberDecimal('0.005')}",
                "{_id: 'nan', amount: NumberDecimal('NaN')}",
                "{_id: 'absent'}",
                "{_id: 'wide', amount: 1, n: 256}",
                "{_id: 'old', amount: 1, at: ISODate('1850-01-01T00:00:00Z')}",
                "{_id: BinData(0, '/wA='), amount: '1'}");
        box.ch("""
                CREATE TABLE sales (id String, amount Decimal(10, 2), n UInt8 DEFAULT 9, big Nullable(Decimal(38, 12)),
                    at Nullable(DateTime64(3, 'UTC')), u Nullable(UUID), raw Nullable(String), tags Array(String),
                    first Nullable(String), country LowCardinality(String) DEFAULT '??', up Nullable(String),
                    skus Array(Nullable(String)), dotted Nullable(Int32), nested Nullable(Int32), doc JSON DEFAULT '{}',
                    origin String, _rest String) ENGINE = MergeTree ORDER BY id""");
        jobs("""
                  sales:
                    kind: copy
                    from: $db.sales
                    columns: {id: _id, first: tags.0, country: up.cc, skus: items.sku, dotted: '"a.b"', nested: a.b, origin: $collection}
                """);

        JsonNode dryRun = box.succeed("run", "sales", "--dry-run", "--json").json();
        assertThat(dryRun.get("summary").asText())
                .contains("converted 8 of about 8 documents; 6 of them would be rejected");
        assertThat(dryRun.get("rows").toString()).contains("0.005 does not fit Decimal(10, 2)");
        assertThat(box.ch("SELECT count() FROM sales")).isEqualTo("0");

        box.run("run", "sales").exited(1);

        assertThat(box.ch("SELECT * EXCEPT (raw, doc), hex(raw) FROM sales ORDER BY id FORMAT TSVRaw"))
                .isEqualTo("""
                2|0|9|\\N|\\N|\\N|[]|\\N|??|\\N|[]|\\N|\\N|sales|{}|\\N
                65f000000000000000000001|19.99|3|12345678901234567890.123456789012|1965-01-02 03:04:05.678|\
                3b241101-e2bb-4255-8caf-4136c566a962|['a','5']|a|DE|{"cc":"DE","at":{"$date":"2026-01-01T00:00:00Z"}}|\
                ['x',NULL]|1|2|sales|{"items":[{"sku":"x"},{}],"a":{"b":2},"other":[1,2.5,null]}|FF00""");
        assertThat(box.ch("SELECT doc.`a%2Eb`, doc.a.b FROM sales WHERE n = 3")).isEqualTo("1|2");
        assertThat(box.pg("SELECT key, column_name, cause FROM tidemark.reject ORDER BY key"))
                .isEqualTo("""
                (sales, "{\\"$binary\\": {\\"base64\\": \\"/wA=\\", \\"subType\\": \\"00\\"}}")|amount|'1' does not fit Decimal(10, 2)
                (sales, absent)|amount|NULL does not fit Decimal(10, 2)
                (sales, cents)|amount|0.005 does not fit Decimal(10, 2)
                (sales, nan)|amount|NaN does not fit Decimal(10, 2)
                (sales, old)|at|1850-01-01T00:00:00Z does not fit DateTime64(3, 'UTC')
                (sales, wide)|n|256 does not fit UInt8""");

        source.update("sales", "{_id: {$in: ['cents', 'absent', BinData(0, '/wA=')]}}", "{$set: {amount: 5}}");
        source.get("sales").deleteOne(BsonDocument.parse("{_id: 'nan'}"));
        assertThat(box.succeed("rejects", "sales", "--retry").out()).contains("6 retried, 2 still open");
        assertThat(box.ch("SELECT count(), countIf(amount = 5) FROM sales")).isEqualTo("5|3");
    }

    @Test
    void noDocumentIsMissedForTheTypeOfItsKeyOrOrderField() {
        int types = KEYS.size();
        source.insert("ids", types, i -> "{_id: %s, n: %d}".formatted(KEYS.get(i), i));
        source.insert(
                "orders_a",
                90,
                i -> "{_id: %d, n: %d%s}".formatted(i, i, i % 18 == 17 ? "" : ", cd: " + KEYS.get(i % 18)));
        source.insert("orders_b", 90, i -> "{_id: %d, n: %d, cd: [%d, %d]}".formatted(i, 90 + i, i, 1000 - i));
        source.run("{create: 'orders_c', collation: {locale: 'de', numericOrdering: true, strength: 1}}");
        source.insert(
                "orders_c",
                90,
                i -> "{_id: '%s%d', n: %d, cd: '%s'}"
                        .formatted(i % 2 == 0 ? "a" : "B", i, 180 + i, "aÄbZ".charAt(i % 4)));
        source.run("{create: 'orders_d', clusteredIndex: {key: {_id: 1}, unique: true}}");
        source.insert("orders_d", 90, i -> "{_id: %d, n: %d, cd: [1, 2]}".formatted(i, 270 + i));
        source.insert("orders_e", 90, i -> "{_id: %d, n: %d, cd: %d}".formatted(i, 360 + i, i));
        source.run(
                "{createIndexes: 'orders_e', indexes: [{key: {cd: 1, _id: 1}, name: 'cd_1__id_1', partialFilterExpression: {cd: {$gt: 50}}}]}");
        source.run("{create: 'orders_empty'}");
        source.run("{create: 'orders_view', viewOn: 'orders_a', pipeline: []}");
        for (int i = 0; i < 100; i++) {
            source.get("large")
                    .insertOne(new BsonDocument("_id", new BsonInt32(i))
                            .append("text", new BsonString("x".repeat(1 << 20))));
        }
        jobs("""
                  ids: {kind: copy, from: $db.ids, chunk_size: 6, max_rate: 8}
                  orders: {kind: copy, from: $db.orders_*, order_by: cd, chunk_size: 30}
                  large: {kind: copy, from: $db.large}
                """);

        assertThat(box.succeed("plan", "orders").out())
                .contains(
                        "CREATE TABLE IF NOT EXISTS",
                        "`n` Nullable(Int64)",
                        "`_rest` String",
                        "ORDER BY (`_collection`, `_id`)")
                .contains("The index {cd:1,_id:1} on " + box.name + ".orders_a is missing");
        assertThat(box.ch("SHOW TABLES")).isEmpty();
        assertThat(source.get("orders_a").listIndexes()).hasSize(1);

        box.succeed("run", "ids", "orders", "large");

        assertThat(box.ch("SELECT count(), uniqExact(n), uniqExact(ifNull(_id, 'null')) FROM ids"))
                .isEqualTo(types + "|" + types + "|" + types);
        assertThat(box.ch("SELECT count(), uniqExact(n), uniqExact(_collection) FROM orders"))
                .isEqualTo("450|450|5");
        assertThat(box.rows("orders")).isEqualTo(450);
        assertThat(box.ch("SELECT count(), sum(length(text)) FROM large")).isEqualTo("100|" + (100 << 20));
        assertThat(box.pg("SELECT count(*) FROM tidemark.backfills_in_progress"))
                .isEqualTo("0");

        box.ch("ALTER TABLE ids UPDATE n = -1 WHERE 1 SETTINGS mutations_sync = 1");
        jobs("  ids: {kind: copy, from: $db.ids}\n  orders: {kind: copy, from: $db.orders_*}");
        box.succeed("verify", "ids", "orders", "--repair");
        assertThat(box.ch("SELECT count(), sum(n) FROM ids")).isEqualTo(types + "|" + types * (types - 1) / 2);
    }

    @Test
    void verifyNamesWhatDiffersAndRepairKeepsHistory() {
        source.insert("events", 3_000, i -> "{_id: %d, e: 'event %d'}".formatted(i, i));
        box.ch("""
                CREATE TABLE plain (_id UInt32, e String) ENGINE = MergeTree ORDER BY e;
                CREATE TABLE replacing (_id UInt32, e String, version DateTime64(6), deleted UInt8)
                ENGINE = ReplacingMergeTree(version, deleted) ORDER BY _id""");
        jobs("""
                  plain: {kind: copy, from: $db.events, to: plain}
                  replacing: {kind: copy, from: $db.events, to: replacing, source_keeps: forever}
                """);
        box.succeed("run", "plain", "replacing");
        source.update("events", "{_id: 1500}", "{$set: {e: 'event 15O0'}}");
        source.get("events").deleteOne(BsonDocument.parse("{_id: 7}"));
        source.insert("events", "{_id: 5000, e: 'new'}");
        box.ch("INSERT INTO plain VALUES (9, 'event 9')");

        assertThat(box.run("verify", "plain", "--json").exited(3).json().get("differences"))
                .extracting(it -> it.get("type").asText() + " " + it.get("key").asText())
                .containsExactlyInAnyOrder("changed 1500", "stray 7", "missing 5000", "changed 9");

        box.run("verify", "plain", "replacing", "--repair").exited(3);
        String rows = "SELECT count(), arraySort(groupArrayIf(e, _id IN (7, 9, 1500, 5000))) FROM ";
        assertThat(box.ch(rows + "plain")).isEqualTo("3001|['event 15O0','event 7','event 9','new']");
        assertThat(box.ch(rows + "replacing FINAL")).isEqualTo("3000|['event 15O0','event 9','new']");
    }

    @Test
    void refusesWhatItCannotDoExactly() {
        source.insert("twin_a", "{_id: 1, n: 1}");
        source.insert("twin_b", "{_id: 1, n: 1}");
        source.run("{create: 'seen', viewOn: 'twin_a', pipeline: []}");
        source.run("{createIndexes: 'twin_b', indexes: [{key: {n: 1, _id: 1}, name: 'shy', hidden: true}]}");
        box.ch("""
                CREATE TABLE keyless (n Int32) ENGINE = MergeTree ORDER BY n;
                CREATE TABLE plain (_id String, n Int32) ENGINE = MergeTree ORDER BY n;
                CREATE TABLE merging (_id String, n Int32) ENGINE = ReplacingMergeTree ORDER BY n""");
        jobs("""
                  typo: {kind: copy, from: $db.twin_aa}
                  view: {kind: copy, from: $db.seen}
                  keyless: {kind: copy, from: $db.twin_a, to: keyless}
                  merging: {kind: copy, from: $db.twin_a, to: merging}
                  twins: {kind: copy, from: $db.twin_*, to: plain}
                  column: {kind: copy, from: $db.twin_a, to: plain, columns: {m: n}}
                  hidden: {kind: copy, from: $db.twin_b, order_by: n}
                """);

        Program run = box.run("run", "typo", "view", "keyless", "merging", "twins", "column", "hidden");

        assertThat(run.exited(2).err())
                .contains("twin_aa; did you mean twin_a?")
                .contains("seen is a view")
                .contains("gets _id, so its rows cannot be told apart")
                .contains("would merge different documents into one row")
                .contains("two documents have the _id 1", "add a column _collection")
                .contains("has no column m")
                .contains("the index shy");
        assertThat(box.ch("SELECT count(), sum(total_rows) FROM system.tables WHERE database = currentDatabase()"))
                .isEqualTo("3|0");
    }

    @Test
    void aReplacingTargetNeverMergesTwoDocuments() {
        source.insert("mixed", 20_000, "{_id: %d}"::formatted);
        source.insert("mixed", "{_id: '12345'}");
        source.insert("apart", 3_000, "{_id: %d}"::formatted);
        source.insert("apart", "{_id: 'x'}");
        source.insert("part_a", 10_000, "{_id: %d}"::formatted);
        source.insert("part_b", 10_000, i -> "{_id: %d}".formatted(i + 9_999));
        box.ch("""
                CREATE TABLE mixed (_id String) ENGINE = ReplacingMergeTree ORDER BY _id;
                CREATE TABLE apart (_id String) ENGINE = ReplacingMergeTree ORDER BY _id;
                CREATE TABLE unsorted (_id String, _collection String) ENGINE = ReplacingMergeTree ORDER BY _id;
                CREATE TABLE sorted (_id String, _collection String) ENGINE = ReplacingMergeTree ORDER BY (_collection, _id)""");
        jobs("""
                  mixed: {kind: copy, from: $db.mixed}
                  apart: {kind: copy, from: $db.apart}
                  created: {kind: copy, from: $db.mixed, to: created}
                  unsorted: {kind: copy, from: $db.part_*, to: unsorted}
                  sorted: {kind: copy, from: $db.part_*, to: sorted}
                """);

        Program run = box.run("run", "mixed", "apart", "created", "unsorted", "sorted");

        assertThat(run.exited(2).err()).contains("two documents have the _id 12345", "two documents have the _id 9999");
        assertThat(box.ch("SELECT count() FROM merge('^(mixed|unsorted)$')")).isEqualTo("0");
        assertThat(box.ch("SELECT count() FROM apart FINAL")).isEqualTo("3001");
        assertThat(box.ch("SELECT count() FROM sorted FINAL")).isEqualTo("20000");
        assertThat(box.ch("SELECT count() FROM created")).isEqualTo("20001");
    }

    private void jobs(String yaml) {
        box.jobs("jobs:\n" + yaml.replace("$db", box.name));
    }
}

//! `POST /v1/streams/{name}`.

use serde_json::json;

use super::Site;

const CALLS: &str = "CREATE STREAM calls (id bigint, region text, cost numeric)";
const PATH: &str = "/v1/streams/calls";

#[test]
fn each_form_of_body_is_one_durable_batch() {
    let mut site = Site::new(&format!("{CALLS}; ALTER ROLE weir SET synchronous_commit = off"));
    let bodies = [
        "\u{feff}{\n  \"region\": \"north\",\n  \"id\": 1\n}\n",
        " [ {\"id\": 2} ,\n{\"id\":3,\"region\":null}, {} ] ",
        "{\"id\":4}\r\n\r\n{\"id\":5,\"cost\":1}\n{\"cost\":2,\"id\":6}\n{\"\\u0069d\":7}",
        "[]",
    ];
    for (body, rows) in bodies.into_iter().zip([1, 3, 4, 0]) {
        assert_eq!(site.web.post(PATH, body).ok(), json!({"rows": rows, "rejected": 0}));
    }
    site.web.with("Content-Type", "application/x-ndjson; charset=utf-8").post("/v1/streams/PUBLIC.Calls", "{}").ok();
    site.crash_and_restart();
    let batches =
        site.run("SELECT array_agg(id ORDER BY _offset), sum(cost) FROM calls GROUP BY _batch ORDER BY _batch");
    assert_eq!(batches, "{1}|NULL; {2,3,NULL}|NULL; {4,5,6,7}|3; {NULL}|NULL");
}

#[test]
fn values_of_every_kind_arrive_exactly() {
    let mut site = Site::new("CREATE TYPE mood AS ENUM ('glad'); CREATE TYPE spot AS (x int, label text)");
    let cases = [
        ("bigint", "9007199254740993", "9007199254740993"),
        ("bigint", "-9223372036854775808", "-9223372036854775808"),
        ("int", "3.0", "3"),
        ("smallint", "1e3", "1000"),
        ("int", "\"42\"", "42"),
        ("numeric", "0.1234567890123456789012", "0.1234567890123456789012"),
        (
            "numeric",
            "12345678901234567890123456789012345678901234567890",
            "12345678901234567890123456789012345678901234567890",
        ),
        ("numeric(6, 2)", "-1.5E1", "-15.00"),
        ("float8", "\"NaN\"", "NaN"),
        ("bool", "false", "f"),
        ("bool", "1", "t"),
        ("text", r#""a \"long\" line\nof K\u00f6ln \ud83d\ude00""#, "a \"long\" line\nof Köln 😀"),
        ("text", "\"\"", ""),
        ("text", "1.50", "1.50"),
        ("char(3)", "\"ab\"", "ab "),
        ("timestamptz", "\"2026-01-31T09:30:00.5+01:00\"", "2026-01-31 08:30:00.5+00"),
        ("jsonb", r#"{"b": [1.10, "}"], "a": null}"#, r#"{"a": null, "b": [1.10, "}"]}"#),
        ("json", "\"plain\"", "\"plain\""),
        ("jsonb", "null", "NULL"),
        ("int[]", "[[1, 2], [3, null]]", "{{1,2},{3,NULL}}"),
        ("mood", "\"glad\"", "glad"),
        ("spot", r#"{"label": "here", "x": 1}"#, "(1,here)"),
        ("bytea", r#""\\x00ff""#, "\\x00ff"),
    ];
    for (ty, json, wanted) in cases {
        site.run(&format!("DROP STREAM IF EXISTS s; CREATE STREAM s (v {ty})"));
        site.web.post("/v1/streams/s", format!("{{\"v\":{json}}}\n{{\"v\":{json}}}")).ok();
        assert_eq!(site.run("SELECT v FROM s"), format!("{wanted}; {wanted}"), "{json} as {ty}");
    }
    site.run("DROP STREAM s; CREATE STREAM s (v spot)");
    site.web.post("/v1/streams/s", r#"{"v": {"lable": "x"}}"#).fails(400, "42703", "meant \"label\"");
}

#[test]
fn a_bad_body_is_refused_whole_with_its_place() {
    let mut site = Site::new(
        "CREATE STREAM calls (id int, region varchar(5), at timestamptz, twice int GENERATED ALWAYS AS (2 * id) STORED)",
    );
    let deep = format!("{{\"region\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let cases: [(&[u8], _, _); 24] = [
        (b"", "22P02", "the body is empty"),
        (b"not json", "22P02", "line 1"),
        (b"{\"id\": 1}\n\n{\"id\": 2", "22P02", "line 3"),
        (b"{\"id\": 1},\n{\"id\": 2}", "22P02", "a comma comes between"),
        (b"{\"id\": 01}", "22P02", "line 1"),
        (b"{\"id\": 1,}", "22P02", "line 1"),
        (b"{\"region\": \"a\tb\"}", "22P02", "line 1"),
        (b"[{\"id\": 1}, {\"id\": 2", "22P02", "element 2"),
        (b"[{\"id\": 1}", "22P02", "never closed"),
        (b"[", "22P02", "never closed"),
        (b"[{\"id\": 1},]", "22P02", "a comma comes before"),
        (b"[{\"id\": 1} {\"id\": 2}]", "22P02", "element 1: a comma"),
        (b"[{\"id\": 1}]\n[]", "22P02", "line 2: something follows"),
        (b"[{\"id\": 1}, 5]", "22023", "element 2: an event must be a JSON object"),
        (b"{\"id\": 1}\n{\"region\": \"\xff\"}", "22021", "line 2"),
        (b"{\"id\": 1}\n{\"regoin\": \"a\"}", "42703", "meant \"region\""),
        (b"{\"ID\": 1}", "42703", "meant \"id\""),
        (b"{\"twice\": 1}", "42703", "\"twice\""),
        (b"{\"_offset\": 1}", "42703", "\"_offset\""),
        (b"{\"id\": 1, \"id\": 2}", "42701", "more than once"),
        (b"{\"id\": 1}\n{\"region\": \"eastern\"}\n{\"id\": 1.5}", "22001", "line 2, column \"region\""),
        (b"[{\"id\": 1}, {\"id\": 2147483648}]", "22003", "element 2, column \"id\""),
        (b"{\"at\": 1767225600}", "42804", "as a string"),
        (deep.as_bytes(), "54001", "line 1"),
    ];
    for (body, code, words) in cases {
        site.web.post(PATH, body).fails(400, code, words);
    }
    for number in ["-", "-01", "1.", "1.e3", "1e", "+1", "1x", "1.0.2", "0x1", "1_000", "1 2"] {
        site.web.post(PATH, format!("{{\"id\": {number}}}")).fails(400, "22P02", "type json");
    }
    site.web.post(PATH, r#"{"region": "\u0000"}"#).fails(400, "22P05", "line 1");
    site.web.with("Content-Type", "text/plain").post(PATH, "{}").fails(415, "0A000", "JSON");
    site.web.post("/v1/streams/calls?on_conflct=ignore", "{}").fails(400, "22023", "\"on_conflict\"");
    site.web.post("/v1/streams/cals", "{}").fails(404, "42P01", "cals");
    site.run("CREATE TABLE t (id int)");
    site.web.post("/v1/streams/t", "{}").fails(400, "42809", "not a stream");
    assert_eq!(site.run("SELECT count(*) FROM calls"), "0");
}

#[test]
fn a_large_body_keeps_its_order_its_defaults_and_its_places() {
    const ROWS: usize = 70_000;
    let mut site = Site::new("CREATE STREAM calls (id int, note text DEFAULT 'none', late int DEFAULT 7, extra jsonb)");
    let event = |id: usize| match id {
        ROWS => format!("{{\"late\":1,\"id\":{id}}}"),
        _ if id.is_multiple_of(3) => format!("{{\"id\":{id}}}"),
        _ if id.is_multiple_of(7) => format!("{{\"id\":{id},\"note\":null,\"extra\":[{{}},\n{{}}]}}"),
        _ => format!("{{\"id\":{id},\"note\":\"the {id}th of many\"}}"),
    };
    let events = Vec::from_iter((1..=ROWS).map(event));
    let (lines, array) = (events.join("\n"), events.join(","));
    for body in [lines.clone(), format!("[{array}]")] {
        assert_eq!(site.web.post(PATH, body).ok()["rows"], ROWS);
    }
    let wrong = format!(
        "SELECT count(*), count(*) FILTER (WHERE id <> (_offset - 1) % {ROWS} + 1 OR late <> CASE id WHEN {ROWS} THEN 1 ELSE 7 END
            OR note IS DISTINCT FROM CASE WHEN id % 3 = 0 OR id = {ROWS} THEN 'none' WHEN id % 7 > 0 THEN 'the ' || id || 'th of many' END)
        FROM calls"
    );
    assert_eq!(site.run(&wrong), format!("{}|0", 2 * ROWS));
    let place = format!("line {},", lines.lines().count() + 1);
    site.web.post(PATH, format!("{lines}\n{{\"id\":\"x\"}}\n{lines}\n{{")).fails(400, "22P02", &place);
    site.web.post(PATH, format!("[{array},{{\"id\":\"x\"}}]")).fails(400, "22P02", &format!("element {},", ROWS + 1));
}

#[test]
fn rules_act_as_for_insert() {
    let mut site = Site::new(
        "CREATE DOMAIN positive AS int CHECK (VALUE > 0);
        CREATE STREAM calls (
            n int GENERATED BY DEFAULT AS IDENTITY, id int PRIMARY KEY, wait positive, region text NOT NULL DEFAULT 'north',
            at timestamptz, WATERMARK FOR at AS at);
        CREATE EXPECTATION known ON calls CHECK (region <> 'moon') ON VIOLATION REJECT",
    );
    let body = "{\"id\":1,\"at\":\"2026-01-02\"}\n{\"id\":2, \"region\":\"moon\"}\n{\"id\":3,\"n\":50}";
    assert_eq!(site.web.post(PATH, body).ok(), json!({"rows": 2, "rejected": 1}));
    assert_eq!(site.run("SELECT origin, place, raw FROM sys.rejects"), "http|line 2|{\"id\":2, \"region\":\"moon\"}");
    let error = site.web.post(PATH, "[{\"id\":4},{\"id\":1}]").fails(409, "23505", "element 2");
    assert!(error["hint"].is_null(), "{error}");
    site.web.post(PATH, "{\"id\":4}\n{\"id\":5,\"region\":null}").fails(400, "23502", "line 2");
    site.web.post(PATH, "{\"id\":4,\"wait\":0}").fails(400, "23514", "positive");
    let again =
        site.web.post("/v1/streams/calls?on_conflict=ignore", "[{\"id\":1},{\"id\":4,\"n\":51,\"at\":\"2026-01-01\"}]");
    assert_eq!(again.ok(), json!({"rows": 1, "rejected": 0}));
    site.run(
        "CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.region := upper(NEW.region); RETURN NEW; END';
        CREATE TRIGGER shout BEFORE INSERT ON calls FOR EACH ROW EXECUTE FUNCTION shout()",
    );
    site.web.post(PATH, "{\"id\":6,\"n\":52}").ok();
    let rows = site.run("SELECT n, id, region, _late FROM calls ORDER BY _offset");
    assert_eq!(rows, "1|1|north|f; 50|3|north|f; 51|4|north|t; 52|6|NORTH|f");
}

#[test]
fn it_takes_the_right_to_insert_into_the_columns_that_are_named() {
    let mut site = Site::new(CALLS);
    let clerk = site.clerk();
    clerk.post(PATH, "{\"secret\": 1}").fails(403, "42501", "calls");
    // It need not send a large body to hear that.
    super::Answer::read(clerk.begin("POST", PATH, 100 << 20)).fails(403, "42501", "calls");
    site.run("GRANT INSERT (id) ON calls TO clerk");
    clerk.post(PATH, "{\"id\": 1}").ok();
    clerk.post(PATH, "{\"id\": 2}\n{\"region\": null}").fails(403, "42501", "calls");
    site.run("ALTER ROLE clerk SET default_transaction_read_only = on");
    clerk.post(PATH, "{\"id\": 3}").fails(403, "25006", "read-only");
    assert_eq!(site.run("SELECT id FROM calls"), "1");
    let inserts = "SELECT value FROM sys.metrics WHERE name = 'weir_statements_total' AND labels->>'kind' = 'insert'";
    assert_eq!(site.run(&format!("{inserts} ORDER BY labels->>'outcome'")), "3; 1");
}

#[test]
fn a_small_body_of_many_values_is_held_to_the_memory_limit() {
    let columns = Vec::from_iter((0..500).map(|at| format!("c{at}")));
    let mut site =
        Site::with(&["--memory", "64MB"], &format!("CREATE STREAM calls ({} text)", columns.join(" text, ")));
    let body = format!("{{\"{}\":\"\"}}{}", columns.join("\":\"\",\""), "{}".repeat(200_000));
    site.web.post(PATH, body).fails(503, "53200", "memory");
    site.web.post(PATH, "{}").ok();
    assert_eq!(site.run("SELECT count(*) FROM calls"), "1");
}

//! `/v1/sql`: parameters, scripts, transactions and errors.

use serde_json::json;

use crate::rig::Rig;

#[test]
fn an_answer_has_columns_rows_tag_and_notices() {
    let (_rig, mut client) = Rig::start_with_client();
    let text = client.sql("SELECT 1 AS n, 2.50::numeric(4,2) AS \"a\"\"b\"").ok();
    let columns = r#"[{"name":"n","type":"integer"},{"name":"a\"b","type":"numeric(4,2)"}]"#;
    assert_eq!(text, format!(r#"{{"columns":{columns},"rows":[[1,2.50]],"command":"SELECT 1","notices":[]}}"#));
    let dropped = client.sql("DROP TABLE IF EXISTS nope").json();
    assert_eq!((&dropped["rows"], &dropped["command"]), (&json!([]), &json!("DROP TABLE")));
    assert_eq!(dropped["notices"][0]["severity"], "NOTICE");
    assert_eq!(client.sql(" -- nothing").json(), json!({"columns": [], "rows": [], "command": "", "notices": []}));
}

#[test]
fn parameters_take_fitting_types() {
    let (rig, mut client) = Rig::start_with_client();
    rig.run("CREATE TYPE pair AS (n int, tags text[]); CREATE DOMAIN plus AS int CHECK (VALUE > 0)");
    let id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    let cases = [
        ("SELECT $1, $2, $3, $4", r#"[1, "x'; --", true, null]"#, r#"[[1,"x'; --",true,null]]"#),
        (
            "SELECT $1, $2",
            "[9007199254740993, 0.12345678901234567890123]",
            "[[9007199254740993,0.12345678901234567890123]]",
        ),
        ("SELECT $1 + $2, 3 > $2", "[1, 2.5]", "[[3.5,true]]"),
        ("SELECT 2 = ANY($1), 2 = ANY($2), 2 = ANY($3)", "[[1, 2], [], [null]]", "[[true,false,null]]"),
        ("SELECT unnest($1)", r#"[["a,\"b", null]]"#, r#"[["a,\"b"],[null]]"#),
        ("SELECT array_dims($1), $2", r#"[[[1, 2], [3, 4.5]], [1, "x"]]"#, r#"[["[1:2][1:2]",[1, "x"]]]"#),
        (&format!("SELECT '{id}'::uuid = ANY($1), $2 + $3"), &format!(r#"[["{id}"], 1, 2]"#), "[[true,3]]"),
        ("SELECT $1 -> 'a'", r#"[{"a": 12345678901234567890.5}]"#, "[[12345678901234567890.5]]"),
        ("SELECT $1::jsonb -> 'a', $2::jsonb, $3::jsonb", r#"["{\"a\": 1}", [1], 5]"#, "[[1,[1],5]]"),
        ("SELECT $1::pair", r#"[{"tags": ["x"]}]"#, r#"[[{"n":null,"tags":["x"]}]]"#),
        ("SELECT 'x' || $1, '5'::text = $2", "[1, 5]", r#"[["x1",true]]"#),
        ("SELECT $1 IS NULL, $2 IS NULL", r#"[null, "x"]"#, "[[true,false]]"),
        ("SELECT $1 IS NULL OR 1 = $1, $2 IS NULL OR current_date > $2", r#"[null, "2001-01-01"]"#, "[[true,true]]"),
        ("SELECT jsonb_build_object($1, $2), concat($1, $02)", r#"["a", null]"#, r#"[[{"a": null},"a"]]"#),
        ("SELECT $1::date + 1, $2::bytea", r#"["2024-02-28", "\\x00ff"]"#, r#"[["2024-02-29","\\x00ff"]]"#),
    ];
    for (sql, params, wanted) in cases {
        assert_eq!(client.rows(sql, params), wanted, "{sql}");
    }
    let refused = [
        ("SELECT $1::int", json!(["x"]), "22P02"),
        ("SELECT $1::plus", json!([0]), "23514"),
        ("SELECT $1::int[]", json!([[[1], [2, 3]]]), "22P02"),
        ("SELECT $1::pair", json!([{"m": 1}]), "22023"),
        ("SELECT $1::text", json!(["\u{0}"]), "22P05"),
        ("SELECT $1::int + $2::int", json!([1]), "42P02"),
        ("SELECT $1", json!([]), "42P02"),
        ("SELECT $1", json!([1, 2]), "42P02"),
        ("SELECT $1, '$2' -- $2", json!([1, 2]), "42P02"),
        ("SELECT $2", json!([null, 2]), "42P02"),
        ("SELECT 'open, $1", json!([1]), "42601"),
        ("SELECT $1; SELECT 2", json!([1]), "42601"),
    ];
    for (sql, params, sqlstate) in refused {
        client.post("/v1/sql", json!({"sql": sql, "params": params}).to_string()).fails(400, sqlstate);
    }
}

#[test]
fn a_script_is_one_transaction_unless_it_says_otherwise() {
    let (rig, mut client) = Rig::start_with_client();
    assert_eq!(
        client.rows("CREATE TABLE t (n int PRIMARY KEY); SELECT 0; INSERT INTO t VALUES (1); TABLE t;", "[]"),
        "[[1]]"
    );
    client.sql("INSERT INTO t VALUES (2); INSERT INTO t VALUES (1)").fails(409, "23505");
    client.sql("BEGIN; INSERT INTO t VALUES (3); COMMIT; SELECT 1 / 0").fails(400, "22012");
    client.sql("BEGIN; INSERT INTO t VALUES (4)").fails(400, "25001");
    client.sql("BEGIN; INSERT INTO t VALUES (5); SELECT 1 / 0").fails(400, "22012");
    assert_eq!(client.rows("BEGIN; INSERT INTO t VALUES (6) RETURNING n; /* ; */ commit", "null"), "[[6]]");
    assert_eq!(rig.lines("SELECT n FROM t ORDER BY 1"), ["1", "3", "6"]);
}

#[test]
fn a_failed_commit_is_the_answer() {
    let (rig, mut client) = Rig::start_with_client();
    rig.run("CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED); INSERT INTO t VALUES (1)");
    client.sql("INSERT INTO t VALUES (1) RETURNING n").fails(409, "23505");
    client.post("/v1/sql", r#"{"sql": "INSERT INTO t VALUES ($1) RETURNING n", "params": [1]}"#).fails(409, "23505");
    let long = client.sql("INSERT INTO t SELECT generate_series(1, 50000) RETURNING n");
    assert!(!long.is_whole && long.json()["error"]["code"] == "23505" && long.json().get("command").is_none());
    assert_eq!(rig.lines("SELECT count(*) FROM t"), ["1"]);
}

#[test]
fn an_error_has_its_place_and_a_fitting_status() {
    let (rig, mut client) = Rig::start_with_client();
    rig.run("CREATE TABLE t (n int NOT NULL)");
    assert_eq!(client.sql("SELECT 'é𝄞'; SELECT nope").fails(400, "42703")["position"], 21);
    assert_eq!(client.sql("INSERT INTO t VALUES (NULL)").fails(400, "23502")["column"], "n");
    client.sql("TABLE nope").fails(400, "42P01");
    client.sql("CREATE TABLE t ()").fails(409, "42P07");
    client.sql("SET statement_timeout = 1; SELECT pg_sleep(100)").fails(504, "57014");
    client.sql("SET transaction_read_only = on; DELETE FROM t").fails(403, "25006");
    client.post("/v1/sql?database=nope", r#"{"sql": ""}"#).fails(404, "3D000");
}

#[test]
fn what_needs_a_lasting_connection_is_refused() {
    let (rig, mut client) = Rig::start_with_client();
    rig.run("CREATE TABLE t (n int)");
    for sql in
        ["COPY t FROM STDIN", "COPY t TO STDOUT", "/* x */ listen news", "SUBSCRIBE t", "IMPORT INTO t FROM STDIN"]
    {
        let error = client.sql(&format!("INSERT INTO t VALUES (1); {sql}")).fails(400, "0A000");
        assert!(error["hint"].is_string(), "{sql}");
    }
    assert_eq!(rig.lines("SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn a_body_of_the_wrong_shape_is_refused() {
    let (_rig, mut client) = Rig::start_with_client();
    assert_eq!(
        client.post("/v1/sql", r#"{"sql": "", "parms": []}"#).fails(400, "22023")["hint"],
        "Perhaps you meant \"params\"."
    );
    let shapes = [
        r#"[]"#,
        "{}",
        r#"{"sql": 1}"#,
        r#"{"sql": "", "sql": ""}"#,
        r#"{"sql": "", "params": {}}"#,
        r#"{"sql": "", "max_rows": -1}"#,
    ];
    for body in shapes {
        client.post("/v1/sql", body).fails(400, "22023");
    }
    for body in ["", r#"{"sql": "SELECT 1"} x"#, r#"{"sql": "SELECT 1""#, r#"{"sql": "\ud800"}"#] {
        client.post("/v1/sql", body).fails(400, "22P02");
    }
    client.post("/v1/sql", b"{\"sql\": \"\xff\"}").fails(400, "22021");
    client.post("/v1/sql?sql=x", r#"{"sql": ""}"#).fails(400, "22023");
    client.post("/v1/sql", "\u{feff}{\"sql\": \"\"}").ok();
    let nested =
        |depth| format!(r#"{{"sql": "SELECT $1 IS NULL", "params": [{}{}]}}"#, "[".repeat(depth), "]".repeat(depth));
    client.post("/v1/sql", nested(998)).ok();
    client.post("/v1/sql", nested(999)).fails(400, "54001");
}

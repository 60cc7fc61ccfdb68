//! `/v1/call`: which function is meant, what it is given, and the shape of its result.

use crate::client::Client;
use crate::rig::Rig;

#[track_caller]
fn check(client: &mut Client, cases: &[(&str, &str, &str)]) {
    for (name, body, wanted) in cases {
        assert_eq!(client.post(&format!("/v1/call/{name}"), body).ok(), *wanted, "{name} {body}");
    }
}

#[test]
fn a_result_has_the_shape_of_its_type() {
    let (rig, mut client) = Rig::start_with_client();
    rig.run(
        "CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2);
        CREATE FUNCTION scalar(OUT n numeric) LANGUAGE sql AS 'SELECT 1234567890123456789.10';
        CREATE FUNCTION nothing() RETURNS void LANGUAGE sql AS '';
        CREATE FUNCTION pair(OUT a int, OUT b text) LANGUAGE sql AS $$ SELECT 1, 'x' $$;
        CREATE FUNCTION one(wanted int) RETURNS t LANGUAGE sql AS 'SELECT * FROM t WHERE n = wanted';
        CREATE FUNCTION numbers(above int) RETURNS SETOF int LANGUAGE sql AS 'SELECT n FROM t WHERE n > above';
        CREATE FUNCTION whole() RETURNS SETOF t LANGUAGE sql AS 'TABLE t';
        CREATE FUNCTION narrow() RETURNS TABLE (id int) LANGUAGE sql AS 'TABLE t'",
    );
    check(
        &mut client,
        &[
            ("scalar", "", "1234567890123456789.10"),
            ("nothing", "{}", "null"),
            ("pair", "[]", r#"{"a":1,"b":"x"}"#),
            ("one", r#"{"wanted": 2}"#, r#"{"n":2}"#),
            ("one", r#"{"wanted": 3}"#, "null"),
            ("numbers", r#"{"above": 0}"#, "[1,2]"),
            ("numbers", r#"{"above": 2}"#, "[]"),
            ("whole", "{}", r#"[{"n":1},{"n":2}]"#),
            ("narrow", "{}", r#"[{"id":1},{"id":2}]"#),
        ],
    );
}

#[test]
fn arguments_go_by_name_or_in_order() {
    let (rig, mut client) = Rig::start_with_client();
    rig.run(
        "CREATE TYPE place AS (x int, y int); CREATE DOMAIN plus AS int CHECK (VALUE > 0);
        CREATE FUNCTION f(a int, \"B c\" int = 20, \"limit\" plus = 300) RETURNS int LANGUAGE sql AS 'SELECT $1 + $2 + $3';
        CREATE FUNCTION deep(p place[], d jsonb) RETURNS text LANGUAGE sql AS 'SELECT p::text || d::text';
        CREATE FUNCTION total(VARIADIC ns int[]) RETURNS int LANGUAGE sql AS 'SELECT sum(n)::int FROM unnest(ns) n';
        CREATE FUNCTION same(v anyelement) RETURNS anyelement LANGUAGE sql AS 'SELECT v'",
    );
    check(
        &mut client,
        &[
            ("f", r#"{"a": 1}"#, "321"),
            ("f", r#"{"limit": 1e2, "a": "1"}"#, "121"),
            ("f", r#"{"B c": 2.0, "a": 1}"#, "303"),
            ("f", "[1, null]", "null"),
            ("deep", r#"{"p": [{"x": 1}], "d": "s"}"#, r#""{\"(1,)\"}\"s\"""#),
            ("total", "[1, 2, 3]", "6"),
            ("total", r#"{"ns": [1, 2]}"#, "3"),
            ("same", r#"{"v": "x"}"#, r#""x""#),
            ("same", r#"{"v": [1.50]}"#, "[1.50]"),
        ],
    );
    let mut fails = |body: &str, sqlstate| client.post("/v1/call/f", body).fails(400, sqlstate);
    assert_eq!(fails(r#"{"a": 1, "limt": 2}"#, "42883")["hint"], "Perhaps you meant \"limit\".");
    assert_eq!(fails("{}", "42883")["message"], "argument \"a\" is missing");
    assert_eq!(fails(r#"{"a": 1.5}"#, "22P02")["context"], "argument \"a\"");
    fails(r#"{"a": 1, "limit": 0}"#, "23514");
    fails(r#"{"a": 1, "a": 2}"#, "22023");
    fails(r#"{"a => 1); DROP TABLE t; --": 1}"#, "42883");
    fails("[1, 2, 3, 4]", "42883");
    fails("7", "22023");
}

#[test]
fn the_json_chooses_among_overloads() {
    let (rig, mut client) = Rig::start_with_client();
    for ty in ["int", "bigint", "numeric", "text", "boolean", "jsonb", "text[]"] {
        rig.run(&format!("CREATE FUNCTION kind(v {ty}) RETURNS text LANGUAGE sql AS $$ SELECT '{ty}' $$"));
    }
    rig.run(
        "CREATE FUNCTION kind(other int, v int) RETURNS SETOF int LANGUAGE sql AS 'SELECT 0';
        CREATE FUNCTION tie(v date) RETURNS int LANGUAGE sql AS 'SELECT 1';
        CREATE FUNCTION tie(v uuid) RETURNS int LANGUAGE sql AS 'SELECT 2'",
    );
    let kinds = [
        ("1", "int"),
        ("3000000000", "bigint"),
        ("0.5", "numeric"),
        ("\"1\"", "text"),
        ("true", "boolean"),
        ("{}", "jsonb"),
        ("[\"x\"]", "text[]"),
    ];
    for (value, ty) in kinds {
        check(&mut client, &[("kind", &format!(r#"{{"v": {value}}}"#), &format!("\"{ty}\""))]);
    }
    check(&mut client, &[("kind", r#"{"v": 1, "other": 1}"#, "[0]")]);
    client.post("/v1/call/tie", r#"{"v": "2024-01-01"}"#).fails(400, "42725");
}

#[test]
fn names_are_read_as_in_sql_and_stay_names() {
    let (rig, mut client) = Rig::start_with_client();
    rig.run(
        r#"CREATE SCHEMA "Shop"; CREATE FUNCTION "Shop"."a.""b/é"() RETURNS int LANGUAGE sql AS 'SELECT 1';
        CREATE FUNCTION "select"() RETURNS int LANGUAGE sql AS 'SELECT 2'; CREATE TABLE t ()"#,
    );
    let quoted = "%22Shop%22.%22a.%22%22b%2F%C3%A9%22";
    check(&mut client, &[(quoted, "", "1"), ("SELECT", "", "2"), ("public.select", "", "2")]);
    for name in ["pi();DROP%20TABLE%20t;--", "nope.pi", "shop.x"] {
        client.post(&format!("/v1/call/{name}"), "").fails(404, "42883");
    }
    for name in ["a.b.c", "%22a", "a.", "%22%22", "a%22b%22"] {
        client.post(&format!("/v1/call/{name}"), "").fails(400, "42602");
    }
    client.post("/v1/call/a%00", "").fails(400, "22021");
    assert_eq!(
        client.post("/v1/call/uper", "").fails(404, "42883")["hint"],
        "Perhaps you meant the function \"upper\"."
    );
    rig.run("TABLE t");

    rig.add_role("clerk");
    rig.run("REVOKE EXECUTE ON FUNCTION \"select\" FROM PUBLIC");
    for name in [quoted, "%22Shop%22.nope", "select"] {
        rig.client_as("clerk").post(&format!("/v1/call/{name}"), "").fails(403, "42501");
    }
}

#[test]
fn a_procedure_gives_its_outputs_and_may_commit() {
    let (rig, mut client) = Rig::start_with_client();
    rig.run(
        "CREATE TABLE t (n int);
        CREATE PROCEDURE book(OUT total bigint, n int, INOUT note text = 'none') LANGUAGE plpgsql AS $$
          BEGIN INSERT INTO t VALUES (n); COMMIT; total := (SELECT count(*) FROM t) / n; END $$;
        CREATE PROCEDURE clear() LANGUAGE sql AS 'DELETE FROM t'",
    );
    check(
        &mut client,
        &[
            ("book", r#"{"n": 1}"#, r#"{"total":1,"note":"none"}"#),
            ("book", r#"[1, "x"]"#, r#"{"total":2,"note":"x"}"#),
        ],
    );
    client.post("/v1/call/book", "[0]").fails(400, "22012");
    assert_eq!(rig.lines("SELECT count(*) FROM t"), ["3"]);
    check(&mut client, &[("clear", "", "null"), ("sys.drain", "", "null")]);
    assert_eq!(rig.lines("SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn built_in_functions_are_services_too() {
    let (rig, mut client) = Rig::start_with_client();
    check(
        &mut client,
        &[
            ("upper", r#"["é"]"#, r#""É""#),
            ("pg_catalog.round", "[2.345, 2]", "2.35"),
            ("left", r#"["abc", 2]"#, r#""ab""#),
            ("concat", r#"["a", 1, true]"#, r#""a1t""#),
            ("generate_series", "[1, 3]", "[1,2,3]"),
            ("jsonb_each", r#"[{"a": 1}]"#, r#"[{"key":"a","value":1}]"#),
        ],
    );
    let address =
        client.post("/v1/call/cleanse_address", r#"{"country": "US", "text": "12 main street, boston ma 02110"}"#);
    assert_eq!(address.json()["postal_code"], "02110", "{}", address.text());
    rig.run(
        "CREATE TABLE people (id int PRIMARY KEY, name text, email text);
        INSERT INTO people VALUES (1, 'Mariana Okafor', 'mo@example.com'), (2, 'Wen Halvorsen', 'wen@example.net');
        CREATE MATCHER same ON people (name AS person_name, email)",
    );
    let body = |matcher| {
        format!(
            r#"{{"limit": 1, "record": {{"name": "Wen Halvorson", "email": "wen@example.net"}}, "matcher": "{matcher}"}}"#
        )
    };
    let found = client.post("/v1/call/find_matches", body("same"));
    assert_eq!(found.json()[0]["key"], 2, "{}", found.text());
    assert_eq!(client.post("/v1/call/find_matches", body("same'); DROP TABLE people; --")).status, 400);
    rig.run("TABLE people");
}

#[test]
fn an_argument_may_name_a_table() {
    let (rig, mut client) = Rig::start_with_client();
    rig.run(
        "CREATE SEQUENCE s; CREATE FUNCTION echo(t regclass) RETURNS text LANGUAGE sql AS 'SELECT t::text';
        CREATE TABLE known (house_number text, street text, city text, postal_code text, lat float8, lon float8);
        INSERT INTO known VALUES ('12', 'Main St', 'Boston', '02110', 1.5, 2)",
    );
    check(&mut client, &[("nextval", r#"["s"]"#, "1"), ("echo", r#"{"t": "KNOWN"}"#, r#""known""#)]);
    let body = r#"{"text": "12 main street, boston ma 02110", "country": "US", "reference": "known"}"#;
    let address = client.post("/v1/call/cleanse_address", body);
    assert_eq!(address.json()["lat"], 1.5, "{}", address.text());
    client.post("/v1/call/echo", r#"["nope"]"#).fails(400, "42P01");
}

#[test]
fn a_new_definition_is_called_at_once() {
    let (rig, mut client) = Rig::start_with_client();
    rig.run("CREATE FUNCTION f(a int) RETURNS int LANGUAGE sql AS 'SELECT a'");
    check(&mut client, &[("f", r#"{"a": 1}"#, "1")]);
    rig.run("DROP FUNCTION f; CREATE FUNCTION f(a text) RETURNS SETOF text LANGUAGE sql AS 'SELECT a'");
    check(&mut client, &[("f", r#"{"a": 1}"#, r#"["1"]"#)]);
}

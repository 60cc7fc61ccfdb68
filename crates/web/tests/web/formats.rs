//! The forms of a result: JSON, lines, CSV and Arrow, short and streamed.

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int32Type};
use arrow_ipc::reader::StreamReader;
use arrow_schema::DataType;
use serde_json::json;
use weir_database::Options;
use weir_server::ServerOptions;
use weir_types::Budget;

use crate::rig::{LENIENT, Rig};

const LINES: &str = "application/x-ndjson";
const ARROW: &str = "application/vnd.apache.arrow.stream";
const FAILS_LATE: &str = "SELECT 1 / (9000 - n), repeat('x', 100) FROM generate_series(1, 9000) AS n";

#[test]
fn each_type_has_a_form_in_json() {
    let (_rig, mut client) = Rig::start_with_client();
    let cases = [
        ("'NaN'::float8, '-inf'::float4, 'NaN'::numeric, 1e300::float8", r#""NaN","-Infinity","NaN",1e+300"#),
        (r"'\x00ff'::bytea, E'<\n\x01>', pg_sleep(0)", r#""\\x00ff","<\n\u0001>",null"#),
        ("'{\"a\":\n1.10}'::json, '[1e2]'::jsonb", r#"{"a": 1.10},[100]"#),
        ("'{{1,NULL},{3,4}}'::int[], '{}'::text[], ROW(1, ARRAY['x'])", r#"[[1,null],[3,4]],[],{"f1":1,"f2":["x"]}"#),
        ("timestamptz '2024-02-29 12:00+01', date 'infinity'", r#""2024-02-29T11:00:00+00:00","infinity""#),
        ("interval '1 day', int4range(1, 3), 1.5::money", r#""1 day","[1,3)","$1.50""#),
    ];
    for (values, wanted) in cases {
        assert_eq!(client.rows(&format!("SELECT {values}"), "[]"), format!("[[{wanted}]]"));
    }
}

#[test]
fn lines_have_every_statement() {
    let rig = Rig::start();
    let mut client = rig.client().with("Accept", LINES);
    let sql =
        "DO $$ BEGIN RAISE NOTICE 'hi'; END $$; SELECT n, n > 1 AS b, NULL::int AS z FROM generate_series(1, 3) AS n";
    let wanted = r#"{"command":"DO"}
{"columns":[{"name":"n","type":"integer"},{"name":"b","type":"boolean"},{"name":"z","type":"integer"}]}
["1","f",null]
["2","t",null]
{"command":"SELECT 3"}
{"done":true}
"#;
    let text = client.post("/v1/sql", json!({"sql": sql, "text": true, "max_rows": 2}).to_string()).ok();
    let (notice, rest) = text.split_once('\n').unwrap();
    assert!(notice.starts_with(r#"{"notice":{"code":"00000","message":"hi""#), "{notice}");
    assert_eq!(rest, wanted);
    client.sql("SELECT 1 / 0").fails(400, "22012");
    for sql in ["SELECT 1; SELECT 1 / 0", FAILS_LATE] {
        assert!(client.sql(sql).ok().lines().last().unwrap().starts_with(r#"{"error":{"code":"22012""#));
    }
}

#[test]
fn a_statement_s_lines_come_while_the_next_runs() {
    let rig = Rig::start();
    let mut client = rig.client().with("Accept", LINES);
    client.begin("POST", "/v1/sql", br#"{"sql": "SELECT 7; SELECT pg_sleep(1000)"}"#);
    assert_eq!(client.head().header("content-type"), Some(LINES));
    let mut text = String::new();
    while !text.ends_with("[7]\n{\"command\":\"SELECT 1\"}\n") {
        text += str::from_utf8(&client.chunk().unwrap()).unwrap();
    }
}

#[test]
fn csv_is_that_of_copy() {
    let rig = Rig::start();
    let mut client = rig.client().with("Accept", "text/csv");
    let sql = "SELECT '=1+1' AS \"@a\", -1 AS b, '' AS c, NULL AS d, E'x,\"\\n' AS e";
    let reply = client.sql(sql);
    assert_eq!(reply.header("content-type"), Some("text/csv; charset=utf-8"));
    assert_eq!(reply.ok(), "@a,b,c,d,e\n=1+1,-1,\"\",,\"x,\"\"\n\"\n");
    let escaped = client.post("/v1/sql", json!({"sql": sql, "escape_formulas": true}).to_string()).ok();
    assert!(escaped.starts_with("'@a,b,c,d,e\n'=1+1,-1,"), "{escaped}");
    rig.client().post("/v1/sql", r#"{"sql": "", "escape_formulas": true}"#).fails(400, "0A000");
}

#[test]
fn arrow_has_types_that_every_reader_knows() {
    let rig = Rig::start();
    let mut client = rig.client().with("Accept", ARROW);
    let sql = "SELECT n, n::text, (n / 4.0)::numeric(9,2), ARRAY[n], ''::bytea FROM generate_series(1, 10000) AS n";
    let reply = client.sql(sql);
    let batches: Vec<_> = StreamReader::try_new(&reply.body[..], None).unwrap().map(Result::unwrap).collect();
    let types = Vec::from_iter(batches[0].columns().iter().map(|column| column.data_type().clone()));
    assert_eq!(types, [DataType::Int32, DataType::Utf8, DataType::Decimal128(9, 2), DataType::Utf8, DataType::Binary]);
    let numbers = batches.iter().flat_map(|batch| batch.column(0).as_primitive::<Int32Type>().values().iter().copied());
    assert!(batches.len() > 1 && numbers.eq(1..=10000));
    assert_eq!(batches[0].column(2).as_primitive::<Decimal128Type>().value(0), 25);
    assert_eq!(batches[0].column(3).as_string::<i32>().value(1), "{2}");
    for (sql, columns) in [("SELECT 1 WHERE false", 1), ("RESET ALL", 0)] {
        let reply = client.sql(sql);
        let reader = StreamReader::try_new(&reply.body[..], None).unwrap();
        assert_eq!((reader.schema().fields().len(), reader.count()), (columns, 0));
    }
}

#[test]
fn accept_chooses_by_quality() {
    let rig = Rig::start();
    let choices = [
        ("*/*", "application/json"),
        ("text/*", "text/csv"),
        ("application/json;q=0.5, TEXT/CSV", "text/csv"),
        ("text/csv, */*", "text/csv"),
        ("application/json;q=0, application/*", LINES),
    ];
    for (accept, wanted) in choices {
        assert!(
            rig.client().with("Accept", accept).sql("").header("content-type").unwrap().starts_with(wanted),
            "{accept}"
        );
    }
    rig.client().with("Accept", "text/html").sql("CREATE TABLE t ()").fails(406, "0A000");
    assert_eq!(rig.lines("SELECT to_regclass('t')"), ["NULL"]);
}

#[test]
fn an_answer_that_fails_late_is_cut_off() {
    let rig = Rig::start();
    for accept in ["text/csv", ARROW] {
        let reply = rig.client().with("Accept", accept).sql(FAILS_LATE);
        assert!(reply.status == 200 && !reply.is_whole, "{accept}");
    }
    let reply = rig.client().sql(FAILS_LATE);
    assert!(!reply.is_whole && reply.json()["error"]["code"] == "22012");
}

#[test]
fn a_result_may_be_far_larger_than_memory() {
    let rig =
        Rig::with(Options { budget: Budget::new(16 << 20), ..Options::default() }, ServerOptions::default(), LENIENT);
    for accept in ["application/json", LINES, "text/csv", ARROW] {
        let reply =
            rig.client().with("Accept", accept).sql("SELECT n, repeat('x', 1000) FROM generate_series(1, 25000) AS n");
        assert!(reply.is_whole && reply.body.len() > 25_000_000, "{accept}: {}", reply.status);
    }
}

//! `POST /v1/import/{table}`.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::{Answer, Site};

const ORDERS: &[u8] =
    b"Open orders\nOrder No;City;Amount;Due\n1;K\xf6ln;1.234,50;31.01.2026\n2;M\xfcnchen;NA;03.02.2026\n";
const ORDER_ROWS: &str = "1|Köln|1234.50|2026-01-31; 2|München|NULL|2026-02-03";

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn exported(site: &mut Site, options: &str) -> Vec<u8> {
    let mut file = Vec::new();
    site.sql.copy_out(&format!("COPY orders TO STDOUT ({options})")).unwrap().read_to_end(&mut file).unwrap();
    file
}

#[test]
fn a_file_makes_its_table_and_then_adds_to_it_whole_or_not_at_all() {
    let mut site = Site::new("ALTER ROLE weir SET client_min_messages = error");
    let mut report = site.web.post("/v1/import/orders?name=open.csv", ORDERS).ok();
    let words = report["report"].take();
    assert!(words.as_str().unwrap().starts_with("open.csv: csv, windows-1252"), "{words}");
    let counts = json!({"table": "public.orders", "created": true, "rows_read": 2, "rows_loaded": 2, "rows_rejected": 0, "report": null});
    assert_eq!(report, counts);
    let more = "city,order_no\nBonn,3\nUlm,four\n";
    site.web.post("/v1/import/orders?name=more.csv", more).fails(400, "22P02", "more.csv, line 3");
    site.web.post("/v1/import/orders?mode=replace", more).fails(400, "22P02", "line 3");
    assert_eq!(site.run("SELECT * FROM orders"), ORDER_ROWS);
    let report = site.web.post("/v1/import/orders?on_error=reject&name=more.csv", more).ok();
    assert_eq!(
        [&report["created"], &report["rows_loaded"], &report["rows_rejected"]],
        [&json!(false), &json!(1), &json!(1)]
    );
    site.crash_and_restart();
    assert_eq!(site.run("SELECT (SELECT count(*) FROM orders), place FROM sys.rejects"), "3|more.csv, line 3");
    site.web.post("/v1/import/%22A%22%22%3B%20b%22?types=n+numeric(4,+1)&null=%27", "n\n1\n'\n").ok();
    assert_eq!(site.run("SELECT n FROM \"A\"\"; b\""), "1.0; NULL");
}

#[test]
fn the_content_tells_the_format_and_else_the_headers_do() {
    let mut site = Site::new("");
    site.web.post("/v1/import/orders", ORDERS).ok();
    let formats = ["xlsx", "parquet", "json", "xml"].map(|format| exported(&mut site, &format!("FORMAT {format}")));
    let as_csv = site.web.with("Content-Type", "text/csv; charset=utf-8");
    for file in formats.into_iter().chain([gzipped(ORDERS)]) {
        as_csv.post("/v1/import/orders?mode=replace", file).ok();
        assert_eq!(site.run("SELECT order_no, city, round(amount, 2), due FROM orders"), ORDER_ROWS);
    }
    as_csv.with("Content-Encoding", "gzip").post("/v1/import/orders", gzipped(ORDERS)).ok();
    let file = |web: super::Web, body: &[u8]| web.post("/v1/import/t?preview", body).ok()["files"][0].take();
    let named = as_csv.with("Content-Disposition", "attachment; filename=\"a;b.fwf\"");
    assert_eq!(file(named.clone(), b"a b\n1 2\n")["format"], "fixed");
    assert_eq!(
        file(named.with("Content-Disposition", "inline; filename*=UTF-8''K%C3%B6ln.csv"), b"a\n")["name"],
        "Köln.csv"
    );
    assert_eq!(
        file(site.web.with("Content-Type", "text/csv; charset=ISO-8859-2"), b"a\n\xb3\n")["encoding"],
        "ISO-8859-2"
    );
    site.web.post("/v1/import/t", "a,b\n1,2\n").ok();
    site.web
        .with("Content-Type", "multipart/form-data; boundary=x")
        .post("/v1/import/t", "--x")
        .fails(415, "0A000", "itself");
}

#[test]
fn a_preview_says_how_the_file_was_read_and_changes_nothing() {
    let mut site = Site::new("");
    let mut preview = site.web.post("/v1/import/orders?preview=1&name=o.csv.gz", gzipped(ORDERS)).ok();
    assert!(preview["files"][0]["findings"].take().to_string().contains("header at line 2"));
    assert!(
        preview["warnings"].take().to_string().contains("decimal commas in amount")
            && preview["report"].take().is_string()
    );
    let column =
        |name: &str, written: &str, ty: &str| json!({"name": name, "written": written, "type": ty, "target": name});
    let wanted = json!({
        "table": {"name": "orders", "exists": false},
        "files": [{
            "name": "o.csv.gz", "format": "csv", "compression": "gzip", "encoding": "windows-1252", "delimiter": ";",
            "header": true, "sheets": null, "sheet": null, "findings": null,
        }],
        "columns": [
            column("order_no", "Order No", "bigint"), column("city", "City", "text"),
            column("amount", "Amount", "numeric"), column("due", "Due", "date"),
        ],
        "rows": [["1", "Köln", "1234.50", "2026-01-31"]],
        "rows_read": 2, "rows_bad": 0, "bad_rows": [], "warnings": null, "report": null, "error": null,
    });
    assert_eq!(preview, wanted);
    assert_eq!(site.run("SELECT to_regclass('orders')"), "NULL");
    site.web.post("/v1/import/orders?preview=false", ORDERS).ok();
    let workbook = exported(&mut site, "FORMAT xlsx, SHEET 'Open'");
    let preview = site.web.post("/v1/import/orders?preview&mode=replace", workbook).ok();
    let file = &preview["files"][0];
    assert_eq!(
        json!([file["sheets"], file["sheet"], file["encoding"], preview["table"]["exists"]]),
        json!([["Open"], "Open", null, true])
    );
    assert_eq!(site.run("SELECT * FROM orders"), ORDER_ROWS);
}

#[test]
fn a_preview_goes_on_past_what_would_fail_the_load() {
    let mut site = Site::new("CREATE TABLE towns (id int, town text)");
    // Each has the option that puts it right.
    let cases = [
        ("dates?", "day\n01/02/2026\n03/04/2026\n", "date_format=DD/MM/YYYY"),
        ("towns?", "id,town,mayor\n1,Ulm,x\n", "extra_columns=ignore"),
        ("towns?", "id,town\n1,Ulm\nx,Bonn\n3,Kiel,0\n", "on_error=reject"),
    ];
    for (path, body, remedy) in cases {
        let preview = site.web.post(&format!("/v1/import/{path}preview"), body).ok();
        let load = site.web.post(&format!("/v1/import/{path}"), body).json();
        assert!(preview["error"] == load && !preview["rows"][0].is_null(), "{preview} against {load}");
        assert!(site.web.post(&format!("/v1/import/{path}preview&{remedy}"), body).ok()["error"].is_null());
    }
    let preview = site.web.post("/v1/import/towns?preview&on_error=reject&max_rejects=1&name=t.csv", cases[2].1).ok();
    let bad = &preview["bad_rows"];
    let found =
        json!([preview["rows_read"], preview["rows_bad"], bad[0]["place"], bad[1]["raw"], preview["error"]["code"]]);
    assert_eq!(found, json!([3, 2, "t.csv, line 3", "3,Kiel,0", "22000"]));
    assert!(site.web.post("/v1/import/towns?preview", cases[1].1).ok()["columns"][2]["target"].is_null());
    assert_eq!(site.web.post("/v1/import/empty?preview", "").ok()["error"]["code"], "22P04");
    assert_eq!(site.run("SELECT (SELECT count(*) FROM towns), count(*) FROM sys.rejects"), "0|0");
}

#[test]
fn it_takes_rights_to_the_table_and_none_to_files() {
    let mut site = Site::new("CREATE TABLE towns (town text); CREATE SCHEMA own AUTHORIZATION clerk");
    let clerk = site.clerk();
    for path in ["towns", "towns?preview", "other"] {
        Answer::read(clerk.begin("POST", &format!("/v1/import/{path}"), 100 << 20)).fails(
            403,
            "42501",
            "permission denied",
        );
    }
    clerk.post("/v1/import/own.towns", "town\nUlm\n").ok();
    site.run("GRANT INSERT ON towns TO clerk");
    clerk.post("/v1/import/towns", "town\nUlm\n").ok();
    clerk.post("/v1/import/towns?mode=replace", "town\nBonn\n").fails(403, "42501", "towns");
    assert_eq!(site.run("SELECT town FROM towns"), "Ulm");
}

#[test]
fn bad_options_and_files_are_refused() {
    let site = Site::new("");
    let cases = [
        ("delimeter=,", "\"delimiter\""),
        ("connection=lake", "unknown query parameter"),
        ("header=1&header=0", "twice"),
        ("mode=merge", "'append' or 'replace'"),
        ("preview=1001", "up to 1000"),
        ("name=a%0Ab", "control character"),
    ];
    for (query, words) in cases {
        site.web.post(&format!("/v1/import/t?{query}"), "a\n1\n").fails(400, "22023", words);
    }
    site.web.post("/v1/import/t", &gzipped(ORDERS)[..40]).fails(400, "22P04", "cut short");
    site.web.post("/v1/import/t?preview&max_bytes=1000", gzipped(&[b'a'; 100_000])).fails(400, "54000", "max_bytes");
    site.web.post("/v1/import/nowhere.t", "a\n1\n").fails(404, "3F000", "nowhere");
}

#[test]
fn a_body_larger_than_memory_is_spooled_and_a_broken_one_leaves_nothing() {
    let mut site = Site::with(&["--memory", "32MB"], "CREATE TABLE notes (id int)");
    let file = format!("id,note\n{}", format!("1,{}\n", "x".repeat(10_000)).repeat(4000));
    let (path, pid) = ("/v1/import/notes?extra_columns=ignore&name=notes.csv", site.served.process.child.id());
    assert_eq!(site.web.post(path, &file).ok()["rows_loaded"], 4000);
    let mut socket = site.web.begin("POST", path, file.len());
    socket.write_all(&file.as_bytes()[..8 + 10_003]).unwrap();
    let importing = "SELECT count(*) FROM pg_stat_activity WHERE query = 'IMPORT INTO notes' AND state = 'active'";
    site.wait_until(importing, "1");
    site.run("BEGIN; LOCK notes NOWAIT; COMMIT");
    drop(socket);
    site.wait_until(importing, "0");
    assert_eq!(site.run("SELECT count(*) FROM notes"), "4000");
    let open = std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten();
    let mut open = open.filter_map(|entry| std::fs::read_link(entry.ok()?.path()).ok());
    assert_eq!(open.find(|path| path.parent() == site.home.path("any").parent()), None);
}

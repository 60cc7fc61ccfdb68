//! JSON arrays, lines and wrappers.

use weir_types::Type;

use crate::csv::utf16;
use crate::load::{check, check_with, crew, has_words, load, load_as, refused};

#[test]
fn shapes() {
    let table = "a int8|b text / 1|x / 2|NULL";
    let texts = [
        r#"[{"a": 1, "b": "x"}, {"a": 2}]"#,
        "[\n{\"a\":1,\"b\":\"x\"}\n,\n{\"b\":null,\"a\":2}\n]\n",
        "{\"a\": 1, \"b\": \"x\"}\r\n\r\n{\"a\": 2}",
        "{\n  \"a\": 1,\n  \"b\": \"x\"\n}\n{\n  \"a\": 2\n}\n",
        r#"{"a":1,"b":"x"}{"a":2}"#,
        "[{\"a\":1,\"b\":\"x\"}]\n[{\"a\":2}]\n",
        r#"{"data": [{"a": 1, "b": "x"}, {"a": 2}]}"#,
    ];
    for text in texts {
        check_with("t.json", text, &[], table);
        check_with("t.json", utf16(text), &[], table);
    }
    check(
        "t.json",
        &[
            ("[1, null, 2.50]", "value numeric / 1 / NULL / 2.50"),
            (r#"[[1, "x"], [2]]"#, "column1 int8|column2 text / 1|x / 2|NULL"),
            ("[1, \"x\"]\n[2, \"y\"]\n", "column1 int8|column2 text / 1|x / 2|y"),
            (r#"{"id": 1, "title": "a long title", "by": [{}]}"#, "id int8|title text|by jsonb / 1|a long title|[{}]"),
            ("[]", ""),
            (r#"{"data": [], "next": null}"#, ""),
        ],
    );
}

#[test]
fn values_are_exact() {
    check(
        "t.json",
        &[
            (r#"[{"n": 1.10}, {"n": 12345678901234567890.5}]"#, "n numeric / 1.10 / 12345678901234567890.5"),
            (r#"[{"s": "01220"}, {"s": "\u00e9\ud83d\ude00\"\\"}, {"s": ""}]"#, "s text / 01220 / é😀\"\\ / "),
            (r#"[{"s": "12", "t": "true", "u": true}]"#, "s text|t text|u bool / 12|true|t"),
            (r#"[{"d": "2024-01-31"}, {"d": null}]"#, "d date / 2024-01-31 / NULL"),
            (r#"[{"v": {"k": ["]"]}}, {"v": "x"}, {"v": 1}]"#, r#"v jsonb / {"k": ["]"]} / "x" / 1"#),
            (r#"[{"v": 1}, {"v": "x"}, {"v": false}]"#, "v text / 1 / x / false"),
            (r#"[{"a!b": "first", "a%b": "second"}]"#, "a_b text|a_b_2 text / first|second"),
        ],
    );
    load("t.json", r#"[{"n": "12"}]"#, &[]).unwrap().reports("numbers that are stored as text in n");
}

#[test]
fn arrays_and_documents_go_into_columns_of_their_types() {
    let text = r#"[{"a": [[1, null], [3, 4]], "b": ["x]", "é\"", "NULL"], "c": "{}"}, {"a": [1.5]}, {"a": {"k": 1}}]"#;
    let loaded = load_as("t.json", text, &[], &[Type::Int4.array(), Type::Text.array(), Type::Jsonb], &crew()).unwrap();
    assert_eq!(loaded.lines(), [r#"{{1,NULL},{3,4}}|{x],"é\"","NULL"}|"{}""#]);
    assert_eq!(loaded.bad.len(), 2);
}

#[test]
fn wrappers() {
    let text = r#"{"v": 1, "result": {"page.1": [{"id": 10001}, {"id": 10002}, {"id": 10003}, {"id": 10004}], "n": {"k": 4}}}"#;
    let table = "id int8 / 10001 / 10002 / 10003 / 10004";
    has_words(&check_with("t.json", text, &[], table).report, &["\"result.page.1\"", "left out (v, n)"]);
    check_with("t.jsonl", text, &[("record", "result.page.1")], table);
    check_with("t.json", text, &[("record", "$.result.n")], "k int8 / 4");
    assert_eq!(load("t.jsonl", text, &[]).unwrap().rows.len(), 1);
    assert_eq!(load("t.json", text, &[("record", "$")]).unwrap().rows.len(), 1);
    check_with("t.jsonl", "{\"d\":[{\"a\":1}]}\n{\"d\":[]}\n{\"d\":[{\"a\":2}]}", &[("record", "d")], "a int8 / 1 / 2");
    refused(load("t.json", text, &[("record", "results")]), &["22023", "v, result"]);
    refused(load("t.json", r#"{"d": [{"a": 1}], "d": []}"#, &[("record", "d")]), &["\"d\" twice"]);
}

#[test]
fn a_bad_line_is_a_bad_row() {
    let cases = [
        (r#"{"a": "#, "22P02"),
        (r#"{"a": 1, "a": 2}"#, "\"a\" twice"),
        (r#"{"a": {"k": 1, "\u006b": 2}}"#, "\"k\" twice"),
        (r#"{"a": "\u0000"}"#, "22P05"),
        (r#"{"a": ["\ud800"]}"#, "surrogate"),
        (&"[".repeat(2000), "54001"),
    ];
    for (line, word) in cases {
        let loaded = load("t.json", format!("{{\"a\": 1}}\n\n{line}\n{{\"a\": 3}}\n"), &[]).unwrap();
        assert_eq!(loaded.lines(), ["1", "3"]);
        has_words(&loaded.bad[0], &["t.json, line 3", word]);
    }
    assert_eq!(load("t.jsonl", "{\"a\": \n{\"a\": 2}\n", &[]).unwrap().lines(), ["2"]);
}

#[test]
fn a_broken_array_names_the_line_and_the_cause() {
    let cases = [
        ("[\n{\"a\": 1},\n]", "line 2", "trailing comma"),
        ("[\n{\"a\": 1,\n}]", "line 3", "trailing comma"),
        ("[\r\n// note\r\n{\"a\": 1}]", "line 2", "comment"),
        ("[{\"a\": 1, /* it's \"x */\n\"b\": 2}]", "line 1", "comment"),
        ("```json\n[{\"a\": 1}]\n```", "line 1", "fence"),
        ("[{'a': 1}]", "line 1", "single quotes"),
        ("[{\"a\":\nNaN}]", "line 2", "NaN"),
        ("[{\"a\": 1}\n{\"a\": 2}]", "line 2", "expected \",\""),
        ("[{\"a\": 1},\n{\"a\": 2}", "line 2", "cut short"),
        ("[{\"a\": 1},\n", "line 2", "cut short"),
        ("[{\"a\": 1}]\nmore", "line 2", "end of the file"),
        (&"[".repeat(100_000), "line 1", "54001"),
        (&"{\"a\":".repeat(100_000), "line 1", "54001"),
    ];
    for (text, line, cause) in cases {
        refused(load("t.json", text, &[]), &["t.json", line, cause]);
    }
}

#[test]
fn lines_behind_a_fence_or_a_comment_are_not_csv() {
    let records = "{\"a\": 1, \"b\": 2}\n".repeat(5);
    let cases = [
        (format!("```json\n{records}```\n"), "fence"),
        (format!("Here are the rows, as asked:\r\n\r\n```\r\n{records}```"), "fence"),
        (format!("// exported today\n{records}"), "comment"),
        (format!("# exported today\n\n# by hand\n{records}"), "comment"),
        (format!("/* exported today */\n{records}"), "comment"),
    ];
    for (text, cause) in cases {
        let loaded = load("stdin", &text, &[]).unwrap();
        assert_eq!(loaded.lines(), ["1|2"; 5], "{text}");
        assert!(loaded.bad.iter().any(|bad| bad.contains(cause)), "{:?}", loaded.bad);
    }
    refused(load("stdin", "```json\n[\n{\"a\": 1},\n{\"a\": 2}\n]\n```", &[]), &["line 1", "fence"]);
    refused(load("stdin", "// one\n{\"a\": 1}\n", &[]), &["line 1", "comment"]);
    check("stdin", &[("#,name\n1,Ada\n", "column1 int8|name text / 1|Ada")]);
}

#[test]
fn many_pieces() {
    let records = Vec::from_iter((0..5000).map(|id| format!(r#"{{"id": {id}, "k{}": "a\\\"]{id}"}}"#, id / 2500)));
    for text in [records.join("\n"), format!("[{}]", records.join(",\n"))] {
        let lines = load("t.json", text, &[]).unwrap().lines();
        assert_eq!((lines.len(), &*lines[7], &*lines[4999]), (5000, "7|a\\\"]7|NULL", "4999|NULL|a\\\"]4999"));
    }
    let sparse = String::from_iter((0..1601).map(|key| format!("{{\"k{key}\": 1}}\n")));
    refused(load("t.json", sparse, &[]), &["54011"]);
    let long = format!("{{\"a\": \"{}\"}}\n{{\"a\"\n", "x".repeat(200_000));
    assert_eq!(load("t.json", long, &[]).unwrap().bad.len(), 1);
}

//! The runner notices what it should. Its target here echoes: a statement's words are its rows.

use std::path::Path;

use anyhow::Result;
use weir_slt::{Answer, Column, Connection, Outcome, Request, Script, SqlError, Target, recorded, run};

struct Echo;

impl Target for Echo {
    fn name(&self) -> &'static str {
        "weir"
    }

    fn connect(&mut self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(Echo))
    }

    fn restart(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Connection for Echo {
    fn run(&mut self, request: &Request) -> Outcome {
        let (Request::Sql { sql: text, .. } | Request::CopyIn { data: text, .. } | Request::CopyOut { sql: text }) =
            request;
        if text == "fail" {
            return Err(SqlError { code: "22012".into(), message: "by zero".into(), notes: vec!["line 3".into()] });
        }
        let rows: Vec<_> = text.split(' ').map(|word| vec![(word != "null").then(|| word.to_owned())]).collect();
        let columns = vec![Column { name: "word".into(), type_name: "varchar".into(), modifier: 9 }];
        Ok(Answer { columns, count: rows.len() as u64, rows, copied: String::new() })
    }
}

fn script(text: &str) -> Result<Script> {
    Script::parse(Path::new("t.slt"), text.to_owned())
}

#[test]
fn records_that_agree_pass() {
    for text in [
        "statement ok\na",
        "statement count 3\ncopy\n----\na b\n(empty)\nc d",
        "statement error 22012 zero\nfail",
        "statement error 22012 line 3\nfail",
        "query rowsort header\nb a\n----\nword:varchar(5)\na\nb",
        "query\nnull NULL  a|b\n----\nNULL\n\"NULL\"\n\"\"\n\"a|b\"",
        "# comment\nonlyif postgres\nstatement ok\nfail\n\nskipif weir\nstatement ok\nfail",
        "connection other\nstatement ok\na\n\nrestart\nstatement ok\na",
    ] {
        let failures = run(&script(text).unwrap(), &mut Echo).unwrap();
        assert!(failures.is_empty(), "{}", failures[0]);
    }
}

#[test]
fn records_that_disagree_fail_and_are_rewritten() {
    for (wrong, right) in [
        ("statement ok\nfail", "statement error 22012 by zero\nfail"),
        ("statement count 1\na b", "statement count 2\na b"),
        ("statement error 22012\na", "statement ok\na"),
        ("statement error 22003\nfail", "statement error 22012 by zero\nfail"),
        ("statement error 22012 other\nfail", "statement error 22012 by zero\nfail"),
        ("query\nb a\n----\na\nb", "query\nb a\n----\nb\na"),
        ("query rowsort\na a\n----\na", "query rowsort\na a\n----\na\na"),
        ("query header\na", "query header\na\n----\nword:varchar(5)\na"),
        ("query\nfail\n----\na", "statement error 22012 by zero\nfail"),
    ] {
        let twice = |record: &str| format!("# first\n{record}\n\nonlyif weir\n{record}\n");
        let script = script(&twice(wrong)).unwrap();
        let failures = run(&script, &mut Echo).unwrap();
        assert!(failures[0].to_string().starts_with("t.slt:2: "));
        assert_eq!(recorded(&script, &failures).unwrap(), twice(right));
    }
}

#[test]
fn a_malformed_script_is_refused_with_its_line() {
    for text in ["statment ok\na", "statement error\na", "query sorted\na", "statement ok", "onlyif wier", "include x"]
    {
        assert_eq!(script(&format!("\n{text}")).err().unwrap().to_string(), "t.slt:2", "{text}");
    }
    assert!(run(&script("resume ok").unwrap(), &mut Echo).is_err());
    assert!(run(&script("statement blocks\na").unwrap(), &mut Echo).is_err());
}

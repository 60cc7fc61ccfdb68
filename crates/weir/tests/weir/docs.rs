//! Runs the SQL examples of `README.md` and `docs/*.md`.
//!
//! Each page has a database and a connection of its own. Its `sql` blocks run in order, and every statement must
//! succeed. A `result` block gives what the statement before it prints: a table, a command tag, or `ERROR code:` and
//! the start of the message. The data of `COPY ... FROM STDIN` follows the statement and ends at `\.`. Its folder for
//! files starts as a copy of `examples/`.

use std::fs;
use std::path::Path;

use weir::{Connection, Database, Files, Options};

#[test]
fn every_example_does_what_its_page_says() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let entries = fs::read_dir(root).unwrap().chain(fs::read_dir(root.join("docs")).unwrap());
    let (mut statements, mut faults) = (0, Vec::new());
    for page in entries.map(|entry| entry.unwrap().path()) {
        if page.extension().is_some_and(|extension| extension == "md") {
            match check(&fs::read_to_string(&page).unwrap()) {
                Ok(count) => statements += count,
                Err(fault) => faults.push(format!("{}:{fault}", page.strip_prefix(root).unwrap().display())),
            }
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n\n"));
    assert!(statements > 0);
}

#[test]
fn a_wrong_example_is_noticed() {
    let page = |sql: &str, result: &str| check(&format!("text\n```sql\n{sql}\n```\n\n```result\n{result}\n```\n"));
    assert_eq!(page("CREATE TABLE t (a int);\nCOPY t FROM STDIN;\n1\n\\.\nCOPY t TO STDOUT", "1"), Ok(3));
    assert_eq!(page("SELECT 1 / 0;", "ERROR 22012: division"), Ok(1));
    for (sql, result) in
        [("SELECT 1", "2"), ("SELECT 1", "ERROR"), ("SELECT 1 / 0", "ERROR 42"), ("nope; BEGIN", "BEGIN")]
    {
        assert!(page(sql, result).unwrap_err().starts_with("2: "), "{sql}");
    }
    assert!(check("```sql\nSELECT nope\n```").is_err());
    assert!(check("```result\n1\n```").is_err());
}

struct Block<'a> {
    line: usize,
    language: &'a str,
    text: String,
}

/// The number of statements, or the first fault with the line of its block.
fn check(page: &str) -> Result<usize, String> {
    let folder = tempfile::tempdir().unwrap();
    copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples"), folder.path());
    let options = Options { files: Files::Under(vec![folder.path().to_owned()]), ..Options::default() };
    let mut connection = Database::open_with(options).unwrap().connect().unwrap();
    // Ends a monitoring select that has nothing to return.
    connection.execute("SET statement_timeout = '60s'").unwrap();
    let (mut blocks, mut count) = (blocks(page).into_iter().peekable(), 0);
    while let Some(Block { line, language, text }) = blocks.next() {
        match language {
            "sql" => {}
            "result" => return Err(format!("{line}: this result follows no SQL")),
            _ => continue,
        }
        let mut wanted = blocks.next_if(|next| next.language == "result").map(|next| next.text);
        let mut rest = text.as_str();
        while let Some(sql) = next_statement(&mut rest) {
            count += 1;
            let outcome = run(&mut connection, sql, &mut rest);
            let outcome = outcome.map_err(|error| format!("ERROR {}: {}", error.code, error.message));
            let wanted = wanted.take_if(|_| next_statement(&mut { rest }).is_none());
            let agrees = match (&outcome, &wanted) {
                (Ok(_), None) => true,
                (Err(_), None) => false,
                (Ok(printed), Some(wanted)) => printed.lines().map(str::trim_end).eq(wanted.lines().map(str::trim_end)),
                (Err(error), Some(wanted)) => wanted.starts_with("ERROR ") && error.starts_with(wanted.trim_end()),
            };
            if !agrees {
                return Err(format!("{line}: {sql}\ngave\n{}", outcome.unwrap_or_else(|error| error)));
            }
        }
    }
    Ok(count)
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy_folder(&from, &to) } else { fs::copy(from, to).map(drop).unwrap() }
    }
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let (mut lines, mut blocks) = (page.lines().zip(1..), Vec::new());
    while let Some((opening, line)) = lines.next() {
        let Some((indent, language)) = opening.split_once("```").filter(|(indent, _)| indent.trim().is_empty()) else {
            continue;
        };
        let inside = lines.by_ref().map(|(text, _)| text).take_while(|text| text.trim() != "```");
        let text = inside.flat_map(|text| [text.strip_prefix(indent).unwrap_or(text), "\n"]).collect();
        blocks.push(Block { line, language: language.trim(), text });
    }
    blocks
}

fn next_statement<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let split = weir_parser::split(rest);
    let span = split.statements.first().cloned().or(split.rest.map(|start| start..rest.len()))?;
    let sql = &rest[span.clone()];
    *rest = rest.get(span.end + 1..).unwrap_or_default();
    Some(sql)
}

/// What the statement prints. A `COPY` takes its data off the start of `rest`.
fn run(connection: &mut Connection, sql: &str, rest: &mut &str) -> weir::Result<String> {
    let copies = |word| sql.to_uppercase().starts_with("COPY") && sql.to_uppercase().contains(word);
    if copies("STDIN") {
        let (data, after) = rest.split_once("\\.\n").expect("the data of a COPY ends at \\.");
        *rest = after;
        let data = data.split_once('\n').unwrap_or_default().1;
        return connection.copy_in(sql, data.as_bytes()).map(|rows| format!("COPY {rows}"));
    }
    if copies("STDOUT") {
        let mut copied = Vec::new();
        connection.copy_out(sql, &mut copied)?;
        return Ok(String::from_utf8(copied).unwrap());
    }
    Ok(connection.run(sql)?.iter().map(ToString::to_string).collect())
}

//! Completes keywords, and the names of tables and columns.

use std::collections::BTreeSet;

use rustyline::completion::Completer;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::Validator;
use weir_parser::quote_identifier;

use super::link::Link;

const NAMES: &str = "SELECT table_schema, table_name, column_name FROM information_schema.columns \
    WHERE table_schema NOT IN ('pg_catalog', 'information_schema')";
/// The words that a relation's name follows.
const BEFORE_TABLE: [&str; 10] =
    ["from", "join", "into", "update", "table", "stream", "view", "copy", "truncate", r"\d"];

#[derive(Default)]
pub struct Names {
    tables: BTreeSet<String>,
    columns: BTreeSet<String>,
}

impl Names {
    pub fn load(link: &mut Link) -> Option<Names> {
        let mut names = Names::default();
        for row in link.rows(NAMES)? {
            let [schema, table, column] = row.as_slice() else { return None };
            names.tables.insert(match schema.as_str() {
                "public" => quote_identifier(table).into_owned(),
                _ => format!("{}.{}", quote_identifier(schema), quote_identifier(table)),
            });
            if schema != "sys" {
                names.columns.insert(quote_identifier(column).into_owned());
            }
        }
        Some(names)
    }

    /// Where the word before the cursor starts, and what it may become.
    fn candidates(&self, typed: &str) -> (usize, Vec<String>) {
        let before = typed.trim_end_matches(|last: char| last.is_alphanumeric() || "_.\"".contains(last));
        let word = &typed[before.len()..];
        let previous = before.split_whitespace().next_back().unwrap_or_default().to_lowercase();
        if BEFORE_TABLE.contains(&previous.as_str()) {
            return (before.len(), starting_with(word, &self.tables).collect());
        }
        if let Some((_, column)) = word.rsplit_once('.') {
            return (typed.len() - column.len(), starting_with(column, &self.columns).collect());
        }
        let mut found: Vec<String> = starting_with(word, self.columns.union(&self.tables)).collect();
        if !word.is_empty() {
            let keywords = starting_with(word, weir_parser::keywords().map(|(keyword, _)| keyword));
            let shouts = word.starts_with(char::is_uppercase);
            found.extend(keywords.map(|keyword| if shouts { keyword.to_uppercase() } else { keyword.to_lowercase() }));
        }
        found.sort();
        found.dedup();
        (before.len(), found)
    }
}

fn starting_with(word: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> impl Iterator<Item = String> {
    let word = word.trim_start_matches('"').to_lowercase();
    let names = names.into_iter().map(|name| name.as_ref().to_owned());
    names.filter(move |name| name.trim_start_matches('"').to_lowercase().starts_with(&word))
}

impl Completer for Names {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &rustyline::Context) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.candidates(line.get(..cursor).unwrap_or(line)))
    }
}

impl Hinter for Names {
    type Hint = String;
}

impl Highlighter for Names {}

impl Validator for Names {}

impl rustyline::Helper for Names {}

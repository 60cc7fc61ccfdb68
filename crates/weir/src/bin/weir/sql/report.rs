//! Words an error or a notice for a person, with a caret under its place in the SQL.

use unicode_width::UnicodeWidthStr;
use weir_server::client::Diagnostic;

use crate::text::{count_line_ends, lookalike};

/// How many characters of a long line are shown on each side of the place.
const REACH: usize = 60;

/// Where a statement starts in a script.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub file: &'a str,
    pub line: usize,
}

pub fn render(diagnostic: &Diagnostic, sql: &str, origin: Option<Origin<'_>>) -> String {
    let Diagnostic { severity, code, message, detail, hint, context, position } = diagnostic;
    let place = position.map(|characters| sql.char_indices().nth(characters).map_or(sql.len(), |(offset, _)| offset));
    let (before, after) = sql.split_at(place.unwrap_or(0));
    let line = origin.map_or(1, |origin| origin.line) + count_line_ends(before);
    let word = after.split_ascii_whitespace().next().filter(|word| place.is_some() && !word.starts_with('\''));
    let hint = &word.and_then(lookalike).or_else(|| hint.clone());

    let mut text = origin.map(|origin| format!("{}:{line}: ", origin.file)).unwrap_or_default();
    text += &match severity.as_str() {
        "ERROR" => format!("{severity} {code}: {message}\n"),
        _ => format!("{severity}: {message}\n"),
    };
    if place.is_some() && !sql.is_empty() && !may_hold_secret(sql) {
        text += &excerpt(before, after, line);
    }
    for (label, field) in [("DETAIL", detail), ("HINT", hint), ("CONTEXT", context)] {
        if let Some(field) = field {
            text += &format!("{label}: {field}\n");
        }
    }
    // A message may quote the input, which must not command the terminal.
    text.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}

/// Whether a text must stay out of the history and out of error messages.
pub fn may_hold_secret(sql: &str) -> bool {
    let sql = sql.to_ascii_lowercase();
    let sets_one = |(at, word): (usize, &str)| {
        let rest = sql[at + word.len()..].trim_start_matches(|next: char| next.is_whitespace() || "=>".contains(next));
        rest.starts_with(['\'', '$']) || rest.starts_with("e'")
    };
    let has_login = |(at, _)| {
        let rest: &str = &sql[at + 3..];
        let authority = rest.split(['/', ' ', '\'']).next().unwrap_or_default();
        authority.split_once('@').is_some_and(|(login, _)| login.contains(':'))
    };
    sql.match_indices("password").any(sets_one) || sql.match_indices("://").any(has_login)
}

fn excerpt(before: &str, after: &str, line: usize) -> String {
    let blank = |character: char| if character.is_control() { ' ' } else { character };
    let before = before.rsplit(['\n', '\r']).next().unwrap_or_default();
    let after = after.split(['\n', '\r']).next().unwrap_or_default();
    let lead = match before.char_indices().rev().nth(REACH) {
        Some((cut, _)) => format!("LINE {line}: ...{}", &before[cut..]),
        None => format!("LINE {line}: {before}"),
    };
    let lead: String = lead.chars().map(blank).collect();
    let tail: String = after.chars().take(REACH).map(blank).collect();
    let more = if after.chars().nth(REACH).is_some() { "..." } else { "" };
    format!("{lead}{tail}{more}\n{}^\n", " ".repeat(lead.width()))
}

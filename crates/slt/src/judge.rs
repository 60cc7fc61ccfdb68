//! Comparing an outcome with what a record expects, and writing outcomes in the script's notation.

use crate::script::{EMPTY_LINE, Expected, QueryOptions};
use crate::{Answer, Column, Outcome};

/// What a record would have to say in order to pass.
#[derive(Debug)]
pub(crate) enum Correction {
    /// The words after `statement` or `resume`.
    Head(String),
    Rows(Vec<String>),
}

/// `None` if the outcome is the expected one.
pub(crate) fn judge(expected: &Expected, outcome: &Outcome) -> Option<Correction> {
    let head = match (expected, outcome) {
        (Expected::Error { code, text }, Err(error))
            if *code == error.code
                && error.notes.iter().chain([&error.message]).any(|part| one_line(part).contains(text)) =>
        {
            return None;
        }
        (_, Err(error)) => format!("error {} {}", error.code, one_line(&error.message)),
        (Expected::Error { .. }, Ok(_)) => "ok".to_owned(),
        (Expected::Count(count), Ok(answer)) if *count != answer.count => format!("count {}", answer.count),
        (Expected::Ok | Expected::Count(_), Ok(_)) => return None,
        (Expected::Rows { options, lines }, Ok(answer)) => {
            let actual = sorted(answer_lines(answer, *options), *options);
            return (actual != sorted(lines.clone(), *options)).then_some(Correction::Rows(actual));
        }
    };
    Some(Correction::Head(head))
}

fn one_line(text: &str) -> String {
    text.replace('\n', " ")
}

fn sorted(mut lines: Vec<String>, options: QueryOptions) -> Vec<String> {
    if let Some(rows) = lines.get_mut(usize::from(options.header)..).filter(|_| options.rowsort) {
        rows.sort();
    }
    lines
}

fn answer_lines(answer: &Answer, options: QueryOptions) -> Vec<String> {
    let header = options.header.then(|| answer.columns.iter().map(column).collect::<Vec<_>>().join(" | "));
    let rows = answer.rows.iter().map(|row| row.iter().map(value).collect::<Vec<_>>().join(" | "));
    let copied = answer.copied.split_terminator('\n').map(str::to_owned);
    let lines = header.into_iter().chain(rows).chain(copied);
    lines.map(|line| if line.is_empty() { EMPTY_LINE.to_owned() } else { line }).collect()
}

/// Quotes whatever could be misread or is invisible, so that different rows never give one line.
fn value(value: &Option<String>) -> String {
    let Some(text) = value else {
        return "NULL".to_owned();
    };
    let plain = !matches!(text.as_str(), "" | "NULL" | EMPTY_LINE)
        && text.trim() == text
        && !text.starts_with('"')
        && !text.contains(|character: char| character == '|' || character.is_control());
    if plain { text.clone() } else { format!("{text:?}") }
}

/// `name:type`, with the type's modifier decoded.
fn column(column: &Column) -> String {
    /// The modifiers of types of variable length count their length word.
    const HEADER: i32 = 4;
    let (element, brackets) = column.type_name.strip_prefix('_').map_or((&*column.type_name, ""), |name| (name, "[]"));
    let inner = column.modifier - HEADER;
    let modifier = match element {
        _ if column.modifier < 0 => String::new(),
        "numeric" => format!("({},{})", inner >> 16, ((inner & 0x7ff) ^ 0x400) - 0x400),
        "varchar" | "bpchar" => format!("({inner})"),
        _ => format!("({})", column.modifier),
    };
    format!("{}:{element}{modifier}{brackets}", column.name)
}

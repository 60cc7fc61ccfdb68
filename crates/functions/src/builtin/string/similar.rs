//! `SIMILAR TO`, whose patterns are `LIKE`'s with some of a regular expression's operators. They are translated.

use weir_types::{Result, Value, error};

use super::regexp::first_group;
use crate::{Arguments, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar(r"similar_to_escape(pattern text, escape text = '\') -> text", |a, _| {
        translate(a.text(0)?, a.text(1)?).map(Value::from)
    })
    .about("The regular expression that a pattern of SIMILAR TO stands for.")
    .example("'abc' SIMILAR TO '%(b|d)_'", "t"),
    scalar("similar_escape(pattern text, escape text) -> text", |a, _| {
        let escape = a.value(1)?.as_str().unwrap_or("\\");
        Ok(a.value(0)?.as_str().map(|pattern| translate(pattern, escape)).transpose()?.into())
    })
    .sees_nulls()
    .about("As similar_to_escape, but a null escape is the backslash.")
    .example("similar_escape('a%', NULL)", "^(?:a.*)$"),
    scalar("substring(string text, pattern text, escape text) -> text", |a, call| {
        first_group(a.text(0)?, &translate(a.text(1)?, a.text(2)?)?, call)
    })
    .about("What matches between the two escaped double quotes of a pattern of SIMILAR TO.")
    .example(r##"substring('gate 42b' SIMILAR '%#"[0-9]+#"_' ESCAPE '#')"##, "42"),
];

fn translate(pattern: &str, escape: &str) -> Result<String> {
    if escape.chars().count() > 1 {
        return Err(error!(INVALID_ESCAPE_SEQUENCE, "invalid escape string")
            .with_hint("Escape string must be empty or one character."));
    }
    // What comes before the marked part is as short as can be, and the part itself as long.
    let mut marks = ["){1,1}?(", "){1,1}(?:"].into_iter();
    let (mut out, mut rest) = (String::from("^(?:"), pattern.chars());
    // Where each open bracket's members start.
    let mut brackets: Vec<usize> = Vec::new();
    while let Some(c) = rest.next() {
        match c {
            _ if escape.starts_with(c) => match rest.next() {
                Some('"') if brackets.is_empty() => out.push_str(marks.next().ok_or_else(|| {
                    let message = "SQL regular expression may not contain more than two escape-double-quote separators";
                    error!(INVALID_USE_OF_ESCAPE_CHARACTER, "{message}")
                })?),
                Some(escaped) => out.extend(['\\', escaped]),
                None => {}
            },
            '\\' => out.push_str(r"\\"),
            '[' => {
                out.push(c);
                brackets.push(out.len());
            }
            _ if let Some(&start) = brackets.last() => {
                if c == ']' && !matches!(&out[start..], "" | "^") {
                    brackets.pop();
                }
                out.push(c);
            }
            '%' => out.push_str(".*"),
            '_' => out.push('.'),
            '(' => out.push_str("(?:"),
            '.' | '^' | '$' => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    Ok(out + ")$")
}

//! SQL as it is written under `standard_conforming_strings = off`, where a backslash escapes in every string.
//!
//! It is respelt with an `E` before each such string, so that all else, stored SQL too, has one syntax.

use weir_types::{Error, Result, error};

use crate::lexer::{Kind, Lexer};

pub struct Conforming {
    pub sql: String,
    /// Where each addition ends in `sql`, and its length.
    added: Vec<(usize, usize)>,
}

impl Conforming {
    /// What does not lex is left for the parser to refuse.
    pub fn new(written: &str) -> Result<Conforming> {
        let mut lexer = Lexer::new(written).with_backslashes();
        let (mut sql, mut added, mut copied, mut national) = (String::new(), Vec::new(), 0, false);
        loop {
            let token = lexer.next_token();
            let start = lexer.token_start();
            let text = token.as_ref().map_or(&written[start..], |token| &written[start..token.end]);
            if text.starts_with('\'') && text.contains('\\') {
                let addition = if national && written[..start].ends_with(['n', 'N']) { "char E" } else { " E" };
                sql.extend([&written[copied..start], addition]);
                added.push((sql.len(), addition.len()));
                copied = start;
            }
            match token {
                Ok(token) if token.kind == Kind::String && text.starts_with(['u', 'U']) => {
                    return Err(error!(FEATURE_NOT_SUPPORTED, "unsafe use of string constant with Unicode escapes")
                        .with_hint("Turn standard_conforming_strings on.")
                        .at(start));
                }
                Ok(token) if token.kind != Kind::End => national = token.text == "nchar" && text.len() == 1,
                _ => return Ok(Conforming { sql: sql + &written[copied..], added }),
            }
        }
    }

    /// Moves an error's position to its place in the text as it was written.
    pub fn locate(&self, mut error: Error) -> Error {
        let before = |at: usize| {
            self.added.iter().map(|(end, length)| length - end.saturating_sub(at).min(*length)).sum::<usize>()
        };
        error.position = error.position.map(|at| at - before(at));
        error
    }
}

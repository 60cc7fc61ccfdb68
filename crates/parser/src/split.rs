//! Where statements end in a script, found by the lexer alone, so that a wrong statement does not hide the next.

use std::ops::Range;

use crate::lexer::{Kind, Lexer};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Split {
    /// The statements that a semicolon ends, each from its first token up to that semicolon. None is empty.
    pub statements: Vec<Range<usize>>,
    /// Where the text after them starts, unless it is only blanks and closed comments.
    pub rest: Option<usize>,
    /// What is still open in that text: `'`, `"`, `$` (a dollar quote), `*` (a comment) or `(`.
    pub open: Option<char>,
}

/// Cuts the text at each semicolon outside quotes, comments, parentheses and the bodies of functions.
pub fn split(sql: &str) -> Split {
    let mut lexer = Lexer::new(sql);
    let mut split = Split::default();
    let mut parentheses = 0usize;
    // Within a function's `BEGIN ATOMIC`: it and each `CASE` wait for an `END`.
    let (mut blocks, mut after_begin) = (0usize, false);
    loop {
        match lexer.next_token() {
            Ok(token) => match (token.kind, &*token.text) {
                (Kind::End, _) => break,
                (Kind::Symbol, ";") if parentheses == 0 && blocks == 0 => {
                    split.statements.extend(split.rest.take().map(|start| start..token.start));
                    continue;
                }
                (Kind::Symbol, "(") => parentheses += 1,
                (Kind::Symbol, ")") => parentheses = parentheses.saturating_sub(1),
                (Kind::Word, word) => {
                    let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
                    blocks += usize::from((after_begin && is("atomic")) || (blocks > 0 && is("case")));
                    blocks = blocks.saturating_sub(usize::from(is("end")));
                    after_begin = is("begin");
                }
                _ => {}
            },
            Err(_) => split.open = lexer.unclosed(),
        }
        split.rest.get_or_insert(lexer.token_start());
    }
    split.open = split.open.or((parentheses > 0).then_some('('));
    split
}

//! Where a text has parameters, for a caller that holds their values.

use std::ops::Range;

use crate::lexer::{Kind, Lexer};

/// The number and the place of each `$n`, up to the first token that cannot be read.
pub fn parameters(sql: &str) -> impl Iterator<Item = (usize, Range<usize>)> {
    let mut lexer = Lexer::new(sql);
    let tokens = std::iter::from_fn(move || lexer.next_token().ok().filter(|token| token.kind != Kind::End));
    let marks = tokens.filter(|token| token.kind == Kind::Parameter);
    marks.filter_map(|token| Some((token.text.parse().ok()?, token.start..token.end)))
}

//! How much there is to a text, for a caller that makes room before it parses.

use crate::lexer::{Kind, Lexer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub tokens: usize,
    pub semicolons: usize,
    /// The tokens of the statement that has the most.
    pub longest_statement: usize,
}

/// Counts up to the first token that cannot be read, where parsing stops too.
pub fn extent(sql: &str) -> Extent {
    let (mut lexer, mut extent, mut start) = (Lexer::new(sql), Extent::default(), 0);
    while let Ok(token) = lexer.next_token()
        && token.kind != Kind::End
    {
        extent.tokens += 1;
        extent.longest_statement = extent.longest_statement.max(extent.tokens - start);
        if token.kind == Kind::Symbol && token.text == ";" {
            extent.semicolons += 1;
            start = extent.tokens;
        }
    }
    extent
}

//! The plan cache's key: a statement's tokens, with each literal replaced by its class.
//!
//! Two texts with one key differ only in blanks, comments, the case of words and the values of their literals. Most
//! literals appear in the tree at their token's position. One that does not (a type's modifier, the string of
//! `INTERVAL '3' DAY`) has shaped the tree, and a cache must compare its text.

use weir_types::Result;

use crate::lexer::{Kind, Lexer};

/// A number or string, in the order of the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiteralToken {
    pub position: usize,
    /// A number's digits, without a sign; a string with its quotes and escapes resolved.
    pub text: String,
}

/// Replaces the contents of `key` and `literals`. Fails only where the lexer does.
pub fn fingerprint(sql: &str, key: &mut Vec<u8>, literals: &mut Vec<LiteralToken>) -> Result<()> {
    key.clear();
    literals.clear();
    let mut lexer = Lexer::new(sql);
    loop {
        let token = lexer.next_token()?;
        let class = match token.kind {
            Kind::End => return Ok(()),
            Kind::String => Some(STRING),
            Kind::Number => number_class(&token.text),
            _ => None,
        };
        if let Some(class) = class {
            key.push(class);
            literals.push(LiteralToken { position: token.start, text: token.text.into_owned() });
            continue;
        }
        key.push(token.kind as u8);
        let start = key.len();
        key.extend_from_slice(token.text.as_bytes());
        if token.kind == Kind::Word {
            key[start..].make_ascii_lowercase();
        }
        key.push(END_OF_TOKEN);
    }
}

// UTF-8 never holds these bytes, so no text can imitate them.
const INT4: u8 = 0xfb;
const INT8: u8 = 0xfc;
const NUMERIC: u8 = 0xfd;
const STRING: u8 = 0xfe;
const END_OF_TOKEN: u8 = 0xff;

/// `None` for the two numbers whose type depends on a minus before them.
fn number_class(digits: &str) -> Option<u8> {
    match digits.parse::<u64>() {
        Ok(0..0x8000_0000) => Some(INT4),
        Ok(0x8000_0000 | 0x8000_0000_0000_0000) => None,
        Ok(..0x8000_0000_0000_0000) => Some(INT8),
        _ => Some(NUMERIC),
    }
}

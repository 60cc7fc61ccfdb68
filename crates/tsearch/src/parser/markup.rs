//! XML's tags, comments and entities.

use weir_types::search::is_space;

use super::text::{Class, Text};

#[derive(Default)]
pub struct Markup {
    /// Within a script or a style, all that is not a tag is blank.
    pub is_in_code: bool,
    has_no_comment_end: bool,
    /// For each `<` that some tag has had in quotes, a bit for that kind of quote. That tag has no end, or the parser
    /// would be past it. It is empty until it is needed.
    quoted: Vec<u8>,
}

impl Markup {
    /// The end of the tag or comment that starts here.
    pub fn tag(&mut self, text: Text, start: usize) -> Option<usize> {
        let name = match &text.0.as_bytes()[start + 1..] {
            [b'!', b'-', b'-', ..] => return self.comment(text, start + 4),
            [b'!', b'd' | b'D', ..] | [b'?', b'x', ..] => return self.attributes(text, start + 3),
            [b'/', b'a'..=b'z' | b'A'..=b'Z', ..] => start + 2,
            [b'a'..=b'z' | b'A'..=b'Z' | b':' | b'_', ..] => start + 1,
            _ => return None,
        };
        let end = text.skip(name, is_in_name);
        if text.byte(end) == b'/' {
            return text.one_of(end + 1, b">");
        }
        if text.byte(end) != b'>' && !is_space(text.char(end)) {
            return None;
        }
        if ["script", "style"].iter().any(|code| code.eq_ignore_ascii_case(&text.0[name..end])) {
            self.is_in_code = name == start + 1;
        }
        self.attributes(text, end)
    }

    fn comment(&mut self, text: Text, at: usize) -> Option<usize> {
        let length = if self.has_no_comment_end { None } else { text.0[at..].find("-->") };
        self.has_no_comment_end = length.is_none();
        length.map(|length| at + length + 3)
    }

    fn attributes(&mut self, text: Text, mut at: usize) -> Option<usize> {
        loop {
            at = text.skip(at, |c| c.is_ascii_alphanumeric() || "=-_#/:.&?%~".contains(c) || is_space(c));
            match text.byte(at) {
                b'>' => return Some(at + 1),
                quote @ (b'\'' | b'"') => at = self.string(text, at + 1, quote)?,
                _ => return None,
            }
        }
    }

    /// As in PostgreSQL, a backslash just after an escaped character escapes nothing.
    fn string(&mut self, text: Text, mut at: usize, quote: u8) -> Option<usize> {
        let mut after_escape = 0;
        loop {
            match text.byte(at) {
                0 => return None,
                b'\\' if at != after_escape => {
                    after_escape = at + 1 + text.char(at + 1).len_utf8();
                    at = after_escape - 1;
                }
                b'<' => {
                    self.quoted.resize(text.0.len(), 0);
                    let bit = 1 + u8::from(quote == b'"');
                    if self.quoted[at] & bit != 0 {
                        return None;
                    }
                    self.quoted[at] |= bit;
                }
                byte if byte == quote => return Some(at + 1),
                _ => {}
            }
            at += 1;
        }
    }
}

/// The end of the entity that starts here.
pub fn entity(text: Text, start: usize) -> Option<usize> {
    let end = match &text.0.as_bytes()[start + 1..] {
        [b'#', b'x' | b'X', ..] => text.run(start + 3, |c| c.is_ascii_hexdigit())?,
        [b'#', ..] => text.digits(start + 2)?,
        [b'a'..=b'z' | b'A'..=b'Z' | b':' | b'_', ..] => text.skip(start + 1, is_in_name),
        _ => return None,
    };
    text.one_of(end, b";")
}

fn is_in_name(c: char) -> bool {
    matches!(c, ':' | '_' | '.' | '-') || Class::of(c).is_alphanumeric()
}

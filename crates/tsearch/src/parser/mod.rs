//! PostgreSQL's default parser, in linear time.
//!
//! A token is the first reading that fits, in a fixed order. `a.bc/d` is tried as a host, which succeeds and grows into
//! a URL; `a.b/d` fails as a host, since its last label is too short, and is then a file. A compound word or a URL is
//! followed by its parts.
//!
//! A reading may fail only at the end of the text, as an unclosed comment does, and be tried again from the next token.
//! So each such reading remembers where it has already failed.

mod address;
mod kind;
mod markup;
mod text;

use self::address::Addresses;
pub use self::kind::Kind;
use self::markup::Markup;
pub(crate) use self::text::Class;
use self::text::Text;

/// Its object id.
pub const PARSER: u32 = 3722;

/// Gives each token with its kind. Those without parts make up the whole text.
pub struct Parser<'a> {
    text: Text<'a>,
    at: usize,
    due: Due,
    addresses: Addresses,
    markup: Markup,
}

/// What the last token has settled of the next.
#[derive(Clone, Copy)]
enum Due {
    Anything,
    Parts,
    /// With the ends of the host and of the path.
    Host(usize, usize),
    Path(usize),
}

/// What a word holds. A compound is what its most mixed part is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mix {
    Ascii,
    Letters,
    Digits,
}

/// A kind, and where the token ends.
type Found = (Kind, usize);

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Parser<'a> {
        let (addresses, markup) = Default::default();
        Parser { text: Text(text), at: 0, due: Due::Anything, addresses, markup }
    }

    fn token(&mut self) -> Found {
        let (text, at) = (self.text, self.at);
        if text.byte(at) == b'<'
            && let Some(end) = self.markup.tag(text, at)
        {
            return (Kind::Tag, end);
        }
        let after_first = at + text.char(at).len_utf8();
        if self.markup.is_in_code {
            return (Kind::Blank, text.skip(after_first, |c| c != '<'));
        }
        let found = match (text.class(at), text.byte(at)) {
            (Class::AsciiLetter | Class::Letter, _) => Some(self.word()),
            (Class::Digit, _) => Some(self.unsigned()),
            (_, b'-' | b'+') => text.digits(after_first).and_then(|end| signed(text, end)),
            (_, b'&') => markup::entity(text, at).map(|end| (Kind::Entity, end)),
            (_, b'~' | b'/' | b'.') => self.addresses.path(text, at),
            _ => None,
        };
        let is_blank = |c| !matches!(c, '<' | '-' | '+' | '&' | '/') && !Class::of(c).is_alphanumeric();
        found.unwrap_or_else(|| (Kind::Blank, text.skip(after_first, is_blank)))
    }

    fn word(&mut self) -> Found {
        let text = self.text;
        let letters = text.skip(self.at, |c| c.is_ascii_alphabetic());
        if letters > self.at
            && matches!(text.byte(letters), b'.' | b'-' | b'_' | b'0'..=b'9')
            && let Some(found) = self.host()
        {
            return found;
        }
        let (end, mix) = word_end(text, letters);
        self.after_word(end, mix)
    }

    fn after_word(&mut self, end: usize, mix: Mix) -> Found {
        let text = self.text;
        let longer = match text.byte(end) {
            b'-' => compound(text, end, mix),
            _ if mix == Mix::Letters => None,
            b'@' => address::email(text, end),
            b'.' | b'/' => self.addresses.file(text, end),
            b':' if mix == Mix::Ascii && text.0[end..].starts_with("://") => Some((Kind::Protocol, end + 3)),
            _ => None,
        };
        longer.unwrap_or(([Kind::AsciiWord, Kind::Word, Kind::NumWord][mix as usize], end))
    }

    fn unsigned(&mut self) -> Found {
        let text = self.text;
        let end = text.skip(self.at, |c| c.is_ascii_digit());
        let longer = match text.byte(end) {
            b'.' => self.host().or_else(|| fraction(text, end)),
            b'-' | b'_' => self.host(),
            b'a'..=b'z' | b'A'..=b'Z' => exponent(text, end).or_else(|| self.host()),
            b'@' => address::email(text, end),
            b'/' => self.addresses.file(text, end),
            _ => None,
        };
        longer.unwrap_or_else(|| match word_end(text, end).0 {
            same if same == end => (Kind::Unsigned, end),
            end => self.after_word(end, Mix::Digits),
        })
    }

    /// A host, or the e-mail address or the URL that starts like one.
    fn host(&mut self) -> Option<Found> {
        let (kind, end) = self.addresses.host(self.text, self.at)?;
        let Some(path) = address::url_path(self.text, end).filter(|_| kind == Kind::Host) else {
            return Some((kind, end));
        };
        self.due = Due::Host(end, path);
        Some((Kind::Url, path))
    }

    fn part(&mut self) -> Option<Found> {
        let (text, at) = (self.text, self.at);
        let found = match text.byte(at) {
            b'-' => (text.class(at + 1) != Class::Other).then_some((Kind::Blank, at + 1)),
            _ => part_end(text, at).map(|(end, mix)| ([Kind::AsciiPart, Kind::Part, Kind::NumPart][mix as usize], end)),
        };
        found.inspect(|_| self.due = Due::Parts)
    }
}

impl<'a> Iterator for Parser<'a> {
    type Item = (Kind, &'a str);

    fn next(&mut self) -> Option<(Kind, &'a str)> {
        let start = Some(self.at).filter(|at| *at < self.text.0.len())?;
        let (kind, end) = match std::mem::replace(&mut self.due, Due::Anything) {
            Due::Anything => self.token(),
            Due::Parts => self.part().unwrap_or_else(|| self.token()),
            Due::Host(end, path) => {
                self.due = Due::Path(path);
                (Kind::Host, end)
            }
            Due::Path(end) => (Kind::UrlPath, end),
        };
        match kind {
            Kind::Url => {}
            _ if kind.has_parts() => self.due = Due::Parts,
            _ => self.at = end,
        }
        Some((kind, &self.text.0[start..end]))
    }
}

fn word_end(text: Text, at: usize) -> (usize, Mix) {
    let mut mix = Mix::Ascii;
    let end = text.skip(at, |c| {
        mix = mix.max(match Class::of(c) {
            Class::AsciiLetter => Mix::Ascii,
            Class::Letter | Class::Mark => Mix::Letters,
            Class::Digit => Mix::Digits,
            Class::Other => return false,
        });
        true
    });
    (end, mix)
}

/// A part of a compound is a word that is more than a number.
fn part_end(text: Text, at: usize) -> Option<(usize, Mix)> {
    let is_word = text.class(text.digits(at).unwrap_or(at)) != Class::Other;
    (text.class(at).is_alphanumeric() && is_word).then(|| word_end(text, at))
}

/// Given its first part.
fn compound(text: Text, first: usize, mut mix: Mix) -> Option<Found> {
    let mut end = first;
    while let Some(part) = text.one_of(end, b"-").and_then(|at| part_end(text, at)) {
        (end, mix) = (part.0, mix.max(part.1));
    }
    (end > first).then_some(([Kind::AsciiCompound, Kind::Compound, Kind::NumCompound][mix as usize], end))
}

/// Given the end of its whole part. The sign before a version is no part of it.
fn signed(text: Text, whole: usize) -> Option<Found> {
    let found = fraction(text, whole).or_else(|| exponent(text, whole)).unwrap_or((Kind::Signed, whole));
    Some(found).filter(|(kind, _)| *kind != Kind::Version)
}

fn fraction(text: Text, at: usize) -> Option<Found> {
    let group = |at: &usize| text.digits(text.one_of(*at, b".")?);
    let end = group(&at)?;
    let version = std::iter::successors(group(&end), group).last().map(|end| (Kind::Version, end));
    version.or_else(|| exponent(text, end)).or(Some((Kind::Decimal, end)))
}

fn exponent(text: Text, at: usize) -> Option<Found> {
    let at = text.one_of(at, b"eE")?;
    text.digits(text.one_of(at, b"+-").unwrap_or(at)).map(|end| (Kind::Scientific, end))
}

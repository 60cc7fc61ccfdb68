//! Splits an address into the tokens that are labelled.
//!
//! A token is a word as people see it, so `12-14`, `5/B`, `D.C` and `Stoke-on-Trent` are one each. It is split only
//! where two fields often run together: `IL|60606`, `Hauptstr.|5`, `Paulo-|SP`. Each Chinese character is a token.
//! Punctuation is no token, but says how two are joined. Case is dropped here, so it never changes an answer.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;
use weir_tagger::Feature;

/// Thai has no spaces between words. These start the parts of an address.
const THAI_MARKERS: [&str; 9] = ["ถนน", "ซอย", "แขวง", "เขต", "ตำบล", "อำเภอ", "จังหวัด", "หมู่ที่", "กรุงเทพมหานคร"];

/// What stands between a token and the one before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Joint {
    Space,
    /// Also a semicolon, a tab, the end of a line, and either end of the text.
    Comma,
    /// A hyphen or a slash.
    Dash,
    Bracket,
    And,
    /// Nothing, or only a full stop.
    Glued,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Letters,
    Digits,
    Mixed,
    Ideograph,
    /// An e-mail address or a link.
    Web,
}

pub(super) struct Token {
    /// Where it is in the text, with a sign before it such as `#`.
    pub span: Range<usize>,
    pub joint: Joint,
    pub form: Form,
    /// In characters.
    pub length: usize,
    pub is_signed: bool,
    pub is_dotted: bool,
    /// The lengths of its runs of letters and of digits, and the signs between them.
    pub shape: Feature,
    /// Where it is in [`Tokens::folded`].
    folded: Range<usize>,
}

pub(super) struct Tokens<'a> {
    pub text: &'a str,
    pub all: Vec<Token>,
    /// Each token in lower-case ASCII letters and digits, with nothing between them. Ideographs stay as they are.
    folded: Vec<u8>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Self { text, all: Vec::with_capacity(16), folded: Vec::with_capacity(text.len()) };
        let may_have_links = text.contains(['@', ':']) || text.contains("ww.") || text.contains("WW.");
        let (mut at, mut scratch) = (0, String::new());
        while let Some(gap) = text[at..].find(|next| !matches!(class(next), Class::Other | Class::Mark)) {
            let (start, gap) = (at + gap, &text[at..at + gap]);
            let joint = if tokens.all.is_empty() { Joint::Comma } else { joint(gap) };
            let is_after_unit = tokens.all.last().is_some_and(|last| is_unit(tokens.word(last)));
            let link = may_have_links.then(|| link(&text[start..])).flatten();
            let (bytes, form, length, shape) = link.unwrap_or_else(|| word(&text[start..], is_after_unit));
            at = start + bytes;
            let sign = gap.trim_end().char_indices().next_back().filter(|(_, sign)| "#№〒＃".contains(*sign));
            let span = sign.map_or(start, |(offset, _)| start - gap.len() + offset)..at;
            let folded = tokens.fold(&text[start..at], form, &mut scratch);
            let (is_signed, is_dotted) = (sign.is_some(), text[at..].starts_with('.'));
            tokens.all.push(Token { span, joint, form, length, is_signed, is_dotted, shape, folded });
        }
        tokens
    }

    pub fn word(&self, token: &Token) -> &[u8] {
        &self.folded[token.folded.clone()]
    }

    /// The folded words of these tokens, run together.
    pub fn words(&self, tokens: Range<usize>) -> &[u8] {
        &self.folded[self.all[tokens.start].folded.start..self.all[tokens.end - 1].folded.end]
    }

    /// The text of these tokens, with what stands between them.
    pub fn written(&self, tokens: Range<usize>) -> &'a str {
        &self.text[self.all[tokens.start].span.start..self.all[tokens.end - 1].span.end]
    }

    pub fn joint_after(&self, at: usize) -> Joint {
        self.all.get(at + 1).map_or(Joint::Comma, |next| next.joint)
    }

    fn fold(&mut self, word: &str, form: Form, scratch: &mut String) -> Range<usize> {
        let start = self.folded.len();
        if form == Form::Ideograph {
            self.folded.extend(word.replace('臺', "台").bytes());
            return start..self.folded.len();
        }
        let ascii = if word.is_ascii() {
            word
        } else {
            weir_spelling::fold_into(word, scratch);
            scratch
        };
        self.folded.extend(ascii.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase()));
        start..self.folded.len()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Letter,
    Digit,
    Ideograph,
    Katakana,
    /// Belongs to the character before it.
    Mark,
    Other,
}

#[inline]
fn class(next: char) -> Class {
    match next {
        'a'..='z' | 'A'..='Z' => Class::Letter,
        '0'..='9' => Class::Digit,
        '\0'..='\x7f' => Class::Other,
        'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ˁ' | 'Ѐ'..='ҁ' | '\u{ac00}'..='\u{d7a3}' => Class::Letter,
        '\u{4e00}'..='\u{9fff}' => Class::Ideograph,
        '°' | '\u{200c}' | '\u{200d}' | '\u{ad}' => Class::Mark,
        _ if is_combining_mark(next) => Class::Mark,
        '\u{30a1}'..='\u{30f4}' | 'ー' | '\u{ff66}'..='\u{ff9f}' => Class::Katakana,
        _ if next.is_numeric() => Class::Digit,
        _ if !next.is_alphabetic() => Class::Other,
        '\u{3005}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'.. => Class::Ideograph,
        _ => Class::Letter,
    }
}

/// Characters of one class.
#[derive(Clone, Copy)]
struct Run {
    class: Class,
    length: usize,
    bytes: usize,
}

fn run(text: &str) -> Option<Run> {
    let first = class(text.chars().next()?);
    let mut run = Run { class: first, length: 0, bytes: 0 };
    for (at, next) in text.char_indices() {
        let is_thai = ('\u{e01}'..='\u{e44}').contains(&next);
        if let Some(marker) = is_thai.then(|| THAI_MARKERS.iter().find(|it| text[at..].starts_with(*it))).flatten() {
            return Some(if at == 0 { Run { length: marker.len() / 3, bytes: marker.len(), ..run } } else { run });
        }
        match class(next) {
            Class::Mark => {}
            same if same == first && (first != Class::Ideograph || at == 0) => run.length += 1,
            _ => break,
        }
        run.bytes = at + next.len_utf8();
    }
    (!matches!(first, Class::Other | Class::Mark)).then_some(run)
}

/// The token at the start of a text: its bytes, form, characters and shape.
fn word(text: &str, is_after_unit: bool) -> (usize, Form, usize, Feature) {
    let (mut bytes, mut length, mut shape) = (0, 0, Feature::default());
    let (mut has_letters, mut has_digits) = (false, false);
    let mut current = run(text);
    while let Some(this) = current {
        (bytes, length) = (bytes + this.bytes, length + this.length);
        if this.class == Class::Ideograph {
            return (bytes, Form::Ideograph, 1, shape);
        }
        let is_number = this.class == Class::Digit;
        (has_digits, has_letters) = (has_digits || is_number, has_letters || !is_number);
        shape = shape.number((this.class as u64) << 8 | this.length.min(if is_number { 10 } else { 4 }) as u64);
        let sign = text[bytes..].chars().next().filter(|&next| class(next) == Class::Other);
        let skipped = sign.map_or(0, char::len_utf8);
        let rest = &text[bytes + skipped..];
        current = run(rest).filter(|next| is_one_word(this, sign, *next, &rest[next.bytes..], is_after_unit));
        if let (Some(sign), Some(_)) = (sign, current) {
            (bytes, length) = (bytes + skipped, length + 1);
            shape = shape.number(if is_hyphen(sign) { '-' } else { sign }.into());
        }
    }
    let form = match (has_letters, has_digits) {
        (true, false) => Form::Letters,
        (false, true) if !text[..bytes].contains(|next| class(next) == Class::Other) => Form::Digits,
        _ => Form::Mixed,
    };
    (bytes, form, length, shape)
}

fn is_one_word(left: Run, sign: Option<char>, right: Run, rest: &str, is_after_unit: bool) -> bool {
    use Class::{Digit, Letter};
    match (left.class, sign, right.class) {
        (Letter, None, Digit) => left.length < 3 && (left.length < 2 || right.length < 5),
        (Digit, None, Letter) => right.length < 4,
        (Letter, Some('.'), Letter) => left.length == 1 && right.length == 1,
        (Digit, Some('.'), Digit) => true,
        // A list of houses, unlike a house and a postcode.
        (Digit, Some(',' | ';'), Digit) => left.length == right.length && left.length < 4,
        (Letter | Digit, Some('\'' | '’' | '`' | '´' | '"' | '״' | '׳' | '_'), Letter) => true,
        // In `Unit 4/12 High Street` the house is 12.
        (Letter | Digit, Some('/'), Digit) if is_after_unit => false,
        (Letter | Digit, Some(sign), Letter | Digit) if is_hyphen(sign) || matches!(sign, '/' | '\\' | '⁄') => {
            let is_last = !rest.starts_with(is_hyphen);
            match (left.class, right.class) {
                (Letter, Letter) if sign == '/' => left.length < 3,
                (Letter, Letter) => !(left.length > 2 && right.length == 2 && is_last),
                (Letter, _) => left.length < 3,
                (_, Letter) => right.length < 4,
                _ => true,
            }
        }
        _ => false,
    }
}

fn is_hyphen(sign: char) -> bool {
    matches!(sign, '-' | '\u{2010}'..='\u{2015}' | '−' | '－')
}

fn is_unit(word: &[u8]) -> bool {
    matches!(word, b"unit" | b"flat" | b"apartment" | b"apt" | b"shop" | b"suite" | b"level")
}

fn link(text: &str) -> Option<(usize, Form, usize, Feature)> {
    let word = text.split(|next: char| next.is_whitespace() || matches!(next, ',' | ';')).next()?;
    let starts = |start: &str| word.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start));
    let is_mail = word.split_once('@').is_some_and(|(_, domain)| domain.trim_end_matches('.').contains('.'));
    (is_mail || starts("www.") || word.contains("://")).then_some((word.len(), Form::Web, 1, Feature::default()))
}

fn joint(gap: &str) -> Joint {
    let of = |sign| match sign {
        ',' | ';' | '\n' | '\r' | '\t' | '|' | '，' | '、' | '；' | '،' | '•' | '·' => (5, Joint::Comma),
        '(' | ')' | '[' | ']' | '（' | '）' => (4, Joint::Bracket),
        '&' | '@' | '+' => (3, Joint::And),
        _ if sign == '/' || is_hyphen(sign) => (2, Joint::Dash),
        '.' => (0, Joint::Glued),
        _ => (1, Joint::Space),
    };
    gap.chars().map(of).max_by_key(|(rank, _)| *rank).map_or(Joint::Glued, |(_, joint)| joint)
}

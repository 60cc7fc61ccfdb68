//! Cuts a text into pieces: runs of letters, runs of digits, and single signs.
//!
//! They are smaller than tokens, so that `5km`, `$250` and `3月14日` need no rules of their own. In a script that does
//! not put spaces around every word, each character is a piece. Asking about a piece that is not there is no error.

use std::cell::OnceCell;
use std::ops::Range;

use unicode_normalization::char::is_combining_mark;
use weir_tagger::Feature;

use crate::folding::{digit, is_invisible, plain_sign, push_folded};

pub struct Text<'a> {
    pub written: &'a str,
    pieces: Vec<Piece>,
    /// The bytes at which a word starts or ends.
    edges: OnceCell<Vec<usize>>,
}

#[derive(Clone, Copy)]
struct Piece {
    start: u32,
    end: u32,
    key: Feature,
    class: Class,
    gap: Gap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Letters,
    Digits,
    /// One character, with its marks.
    Glyph(Script),
    /// In its plain form.
    Sign(char),
    /// Outside the text.
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Script {
    Han,
    Hiragana,
    Katakana,
    /// Korean has spaces, but none before a particle.
    Hangul,
    /// Thai, Lao, Khmer and Burmese.
    Southeast,
}

/// The white space before a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    None,
    Space,
    Line,
    Paragraph,
}

/// The key of a piece that is folded to this.
pub const fn key(folded: &str) -> Feature {
    Feature::named(folded)
}

impl<'a> Text<'a> {
    /// The text must be shorter than 4 GiB.
    pub fn new(written: &'a str) -> Text<'a> {
        let (mut pieces, mut folded, mut gap) = (Vec::new(), String::new(), Gap::Paragraph);
        let mut signs = written.char_indices().peekable();
        while let Some((start, first)) = signs.next() {
            match first {
                '\n' => gap = if gap >= Gap::Line { Gap::Paragraph } else { Gap::Line },
                _ if first.is_whitespace() || first == '\u{200b}' => gap = gap.max(Gap::Space),
                _ if is_invisible(first) => {}
                _ => {
                    let (class, mut end) = (class_of(first), start + first.len_utf8());
                    folded.clear();
                    match class {
                        Class::Sign(sign) => folded.push(sign),
                        _ => push_folded(first, &mut folded),
                    }
                    while let Some((at, next)) = signs.next_if(|(_, next)| goes_on(class, *next)) {
                        push_folded(next, &mut folded);
                        end = if is_invisible(next) { end } else { at + next.len_utf8() };
                    }
                    pieces.push(Piece { start: start as u32, end: end as u32, key: key(&folded), class, gap });
                    gap = Gap::None;
                }
            }
        }
        Text { written, pieces, edges: OnceCell::new() }
    }

    pub fn len(&self) -> usize {
        self.pieces.len()
    }

    pub fn class(&self, at: usize) -> Class {
        self.pieces.get(at).map_or(Class::Nothing, |piece| piece.class)
    }

    pub fn class_before(&self, at: usize) -> Class {
        self.class(at.wrapping_sub(1))
    }

    pub fn gap(&self, at: usize) -> Gap {
        self.pieces.get(at).map_or(Gap::Paragraph, |piece| piece.gap)
    }

    /// The hash of its folded form.
    pub fn key(&self, at: usize) -> Feature {
        self.pieces.get(at).map_or(Feature::default(), |piece| piece.key)
    }

    pub fn piece(&self, at: usize) -> &'a str {
        self.pieces.get(at).map_or("", |piece| &self.written[piece.start as usize..piece.end as usize])
    }

    /// Of one or more pieces that are there.
    pub fn bytes(&self, pieces: Range<usize>) -> Range<usize> {
        self.pieces[pieces.start].start as usize..self.pieces[pieces.end - 1].end as usize
    }

    pub fn slice(&self, pieces: Range<usize>) -> &'a str {
        &self.written[self.bytes(pieces)]
    }

    /// Whether it touches the piece before.
    pub fn is_joined(&self, at: usize) -> bool {
        self.gap(at) == Gap::None
    }

    pub fn is_on_the_line(&self, at: usize) -> bool {
        self.gap(at) <= Gap::Space
    }

    /// Whether it is one of these signs.
    pub fn is_sign(&self, at: usize, signs: &str) -> bool {
        matches!(self.class(at), Class::Sign(sign) if signs.contains(sign))
    }

    /// Whether it is one of these signs, and touches both its neighbours.
    pub fn is_link(&self, at: usize, signs: &str) -> bool {
        self.is_sign(at, signs) && self.is_joined(at) && self.is_joined(at + 1)
    }

    /// The piece after it if it is one of these signs, and otherwise itself.
    pub fn skip(&self, at: usize, signs: &str) -> usize {
        at + usize::from(self.is_sign(at, signs) && self.is_on_the_line(at))
    }

    /// Whether it is one of these characters of a script without spaces.
    pub fn is_glyph(&self, at: usize, glyphs: &str) -> bool {
        matches!(self.class(at), Class::Glyph(_)) && glyphs.contains(self.piece(at))
    }

    pub fn is_alphanumeric(&self, at: usize) -> bool {
        matches!(self.class(at), Class::Letters | Class::Digits)
    }

    pub fn is_capitalized(&self, at: usize) -> bool {
        self.piece(at).starts_with(char::is_uppercase)
    }

    /// Whether it is letters of a script that has capitals.
    pub fn is_cased(&self, at: usize) -> bool {
        self.piece(at).starts_with(|first: char| first.is_lowercase() || first.is_uppercase())
    }

    pub fn is_latin(&self, at: usize) -> bool {
        let is_latin = |first: char| matches!(first, ..'\u{2b0}' | '\u{1e00}'..='\u{1eff}');
        self.class(at) == Class::Letters && self.piece(at).starts_with(is_latin)
    }

    /// How many characters it has, counting to 64 at most.
    pub fn length(&self, at: usize) -> usize {
        self.piece(at).chars().take(64).count()
    }

    /// The value of a run of digits, if their count is in the range, which is at most nine.
    pub fn integer(&self, at: usize, count: std::ops::RangeInclusive<usize>) -> Option<u32> {
        (self.class(at) == Class::Digits && count.contains(&self.length(at)))
            .then(|| self.digits(at).fold(0, |sum, next| sum * 10 + u32::from(next)))
    }

    pub fn digits(&self, at: usize) -> impl Iterator<Item = u8> + use<'a> {
        self.piece(at).chars().filter_map(digit)
    }

    /// Whether the piece and the one before are not parts of one word.
    pub fn is_edge(&self, at: usize) -> bool {
        let is_part = |at: usize| self.is_alphanumeric(at) || self.is_sign(at, "_");
        match (self.class_before(at), self.class(at)) {
            _ if !self.is_joined(at) => true,
            (Class::Glyph(Script::Hangul), Class::Glyph(Script::Hangul)) => false,
            (Class::Glyph(_), Class::Glyph(_)) => self.edges().binary_search(&self.bytes(at..at + 1).start).is_ok(),
            _ => !(is_part(at - 1) && is_part(at)),
        }
    }

    /// Whether the pieces are whole words. In Korean a particle may follow, and two Han characters or more may be a part
    /// of a compound: whether that counts as one word is a matter of taste.
    pub fn is_whole(&self, pieces: Range<usize>) -> bool {
        let (starts, ends) = (self.is_edge(pieces.start), self.is_edge(pieces.end));
        let is_in_compound = || {
            pieces.len() > 1
                && pieces.clone().all(|at| self.class(at) == Class::Glyph(Script::Han))
                && !(pieces.start + 1..pieces.end).any(|at| self.is_edge(at))
        };
        (starts && (ends || self.is_particle(pieces.end))) || is_in_compound()
    }

    /// Whether the rest of a Korean word is no more than its grammar.
    pub fn is_particle(&self, at: usize) -> bool {
        use weir_language::KOREAN_PARTICLES as PARTICLES;

        let is_more = |next: &usize| self.is_joined(*next) && self.class(*next) == Class::Glyph(Script::Hangul);
        let Some(last) = (at..at + 6).take_while(is_more).last() else { return false };
        let mut rests = PARTICLES.iter().filter_map(|particle| self.slice(at..last + 1).strip_prefix(particle));
        rests.any(|rest| rest.is_empty() || PARTICLES.contains(&rest))
    }

    fn edges(&self) -> &[usize] {
        self.edges.get_or_init(|| weir_language::words(self.written).flat_map(|it| [it.start, it.end()]).collect())
    }
}

fn class_of(sign: char) -> Class {
    let script = match sign {
        'a'..='z' | 'A'..='Z' => return Class::Letters,
        _ if digit(sign).is_some() => return Class::Digits,
        _ if !sign.is_alphabetic() => return Class::Sign(plain_sign(sign)),
        '\u{3005}'..='\u{3007}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' => {
            Script::Han
        }
        '\u{3040}'..='\u{309f}' => Script::Hiragana,
        '\u{30a0}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' => Script::Katakana,
        '\u{1100}'..='\u{11ff}' | '\u{ac00}'..='\u{d7a3}' => Script::Hangul,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => Script::Southeast,
        _ => return Class::Letters,
    };
    Class::Glyph(script)
}

fn goes_on(class: Class, next: char) -> bool {
    // The vowels and finals of a Korean syllable, and the voicing of a narrow kana, are letters that act as marks.
    let is_mark = || is_combining_mark(next) || matches!(next, '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}');
    match class {
        Class::Letters if next.is_ascii() => next.is_ascii_alphabetic(),
        Class::Letters => is_mark() || is_invisible(next) || class_of(next) == Class::Letters,
        Class::Digits => digit(next).is_some(),
        Class::Glyph(_) => is_mark(),
        Class::Sign(_) | Class::Nothing => false,
    }
}

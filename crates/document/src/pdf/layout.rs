//! From glyphs at places to lines of words.
//!
//! Lines come in the order in which they are drawn, which is the order of reading in nearly all files and keeps columns
//! apart. A line is the glyphs in a row that share a direction and a baseline. Within it, runs of glyphs are put in order
//! of place, and a gap is a space if it is wider than kerning would be. All distances are in ems of the glyphs at hand.

use std::rc::Rc;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use weir_types::Result;

use super::order;
use crate::output::{Gap, Output};

/// Kerning hardly reaches this, and the narrowest space of justified text is about 0.2.
const SPACE: f64 = 0.14;
/// A space that is drawn counts unless the next glyph is pulled back to within this of the last.
const TOUCHING: f64 = 0.03;
const RUN_END: f64 = 0.6;
const COLUMN: f64 = 2.5;
/// How far a superscript may be off its line, and how far apart the lines of one paragraph are at most.
const OFF_LINE: f64 = 0.55;
const PARAGRAPH: f64 = 2.4;
/// A longer line is put in order a part at a time.
const MOST_MARKS: usize = 2000;

/// TeX draws an accent and its letter apart.
const ACCENTS: [(&str, char); 13] = [
    ("`", '\u{300}'),
    ("´", '\u{301}'),
    ("ˆ", '\u{302}'),
    ("˜", '\u{303}'),
    ("¯", '\u{304}'),
    ("˘", '\u{306}'),
    ("˙", '\u{307}'),
    ("¨", '\u{308}'),
    ("˚", '\u{30a}'),
    ("˝", '\u{30b}'),
    ("ˇ", '\u{30c}'),
    ("¸", '\u{327}'),
    ("˛", '\u{328}'),
];

/// A glyph, in the space of the page.
#[derive(Clone)]
pub(super) struct Placed {
    pub text: Rc<str>,
    pub origin: (f64, f64),
    /// Of length 1.
    pub direction: (f64, f64),
    pub width: f64,
    pub size: f64,
}

/// A glyph, along its line.
#[derive(Clone)]
struct Mark {
    text: Rc<str>,
    start: f64,
    end: f64,
    size: f64,
    /// The width of a space that was drawn just before it.
    space: Option<f64>,
}

pub(super) struct Layout<'r, 'a> {
    out: &'r mut Output<'a>,
    marks: Vec<Mark>,
    /// The first and the last glyph of the line.
    ends: Option<(Placed, Placed)>,
    space: Option<f64>,
}

impl Placed {
    /// Widens it to take in another on its line.
    pub fn cover(&mut self, other: &Placed) {
        let (along, across) = self.offset(other);
        if across.abs() < self.size {
            let (back, (x, y)) = (along.min(0.0), self.direction);
            self.width = self.width.max(along + other.width) - back;
            self.origin = (self.origin.0 + back * x, self.origin.1 + back * y);
        }
    }

    /// How far another is ahead of it, and to the side.
    fn offset(&self, other: &Placed) -> (f64, f64) {
        let ((x, y), (dx, dy)) = ((other.origin.0 - self.origin.0, other.origin.1 - self.origin.1), self.direction);
        (x * dx + y * dy, y * dx - x * dy)
    }
}

impl<'r, 'a> Layout<'r, 'a> {
    pub fn new(out: &'r mut Output<'a>) -> Layout<'r, 'a> {
        Layout { out, marks: Vec::new(), ends: None, space: None }
    }

    pub fn add(&mut self, glyph: Placed) -> Result<()> {
        self.out.meter.spend(glyph.text.len())?;
        if !glyph.text.is_empty() && glyph.text.trim_start().is_empty() {
            self.space = Some(glyph.width);
            return Ok(());
        }
        if let Some(gap) = self.ends.as_ref().and_then(|(_, last)| self.line_end(last, &glyph)) {
            self.end_line(gap)?;
        }
        let (first, last) = self.ends.get_or_insert_with(|| (glyph.clone(), glyph.clone()));
        let start = first.offset(&glyph).0;
        let mut mark = Mark {
            text: glyph.text.clone(),
            start,
            end: start + glyph.width,
            size: glyph.size,
            space: self.space.take(),
        };
        *last = glyph;
        if self.marks.last_mut().is_some_and(|last| last.absorbs(&mut mark)) {
            return Ok(());
        }
        // A long replacement is not kept waiting either.
        if let Some(last) = self.marks.last().filter(|last| self.marks.len() == MOST_MARKS || last.text.len() > 1024) {
            let gap = last.gap_before(&mark, 0.0);
            self.write().map(|()| self.out.gap(gap))?;
        }
        self.marks.push(mark);
        Ok(())
    }

    /// A text that has no place.
    pub fn add_line(&mut self, text: &str) -> Result<()> {
        if text.trim().is_empty() {
            self.space = self.space.or((!text.is_empty()).then_some(0.0));
            return Ok(());
        }
        self.end_line(Gap::Line).and_then(|()| self.out.push(text)).map(|()| self.out.gap(Gap::Line))
    }

    pub fn end_line(&mut self, gap: Gap) -> Result<()> {
        let is_cut = self.marks.last().is_some_and(|last| last.text.ends_with('\u{ad}'));
        self.ends = None;
        self.write().map(|()| self.out.gap(if is_cut { Gap::None } else { gap }))
    }

    /// What parts a glyph from the line at hand, unless it belongs to it.
    fn line_end(&self, last: &Placed, glyph: &Placed) -> Option<Gap> {
        let ((along, across), (small, large)) =
            (last.offset(glyph), (last.size.min(glyph.size), last.size.max(glyph.size)));
        let is_parallel = last.direction.0 * glyph.direction.0 + last.direction.1 * glyph.direction.1 > 0.95;
        let is_mark = |it: &Placed| it.text.starts_with(is_combining_mark);
        let reach = if is_mark(last) || is_mark(glyph) { 0.9 * large } else { (OFF_LINE * large).min(0.9 * small) };
        // Browsers set an upright column of Chinese or Japanese one glyph at a time.
        let is_ideograph =
            |it: &Placed| it.text.starts_with(|next| matches!(next, '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}'));
        let is_stacked =
            self.marks.len() == 1 && is_ideograph(last) && is_ideograph(glyph) && along.abs() < 0.1 * small;
        match across.abs() {
            _ if !is_parallel && last.direction.0.is_finite() => Some(Gap::Line),
            across if across <= reach || across.is_nan() => None,
            across if is_stacked && across < 1.1 * small => Some(Gap::None),
            across => Some(if across > PARAGRAPH * small { Gap::EmptyLine } else { Gap::Line }),
        }
    }

    fn write(&mut self) -> Result<()> {
        let mut marks = std::mem::take(&mut self.marks);
        if marks.iter().any(|mark| mark.is_accent()) {
            marks = with_accents(marks);
        }
        let mut runs = Vec::from_iter(marks.chunk_by(|one, next| {
            next.start > one.start - TOUCHING * one.size && next.start - one.end < RUN_END * one.size
        }));
        runs.sort_by(|one, other| one[0].start.total_cmp(&other[0].start));
        // Bold is sometimes made by drawing a text again, a little to the side.
        runs.dedup_by(|one, other| {
            one.len() == other.len() && one.iter().zip(*other).all(|(one, other)| one.repeats(other))
        });
        let (tracking, mut parts, mut last) = (tracking(&marks), Vec::new(), None::<&Mark>);
        for mark in runs.into_iter().flatten() {
            match last.map_or(Gap::None, |last| last.gap_before(mark, tracking)) {
                Gap::None => {}
                gap => parts.push(if gap == Gap::Cell { "\t" } else { " " }),
            }
            parts.push(&*mark.text);
            last = Some(mark);
        }
        self.out.push(&order::logical(&parts))?;
        marks.clear();
        self.marks = marks;
        Ok(())
    }
}

impl Mark {
    /// Takes in the next glyph if that only repeats it, or if one is the other's accent.
    fn absorbs(&mut self, next: &mut Mark) -> bool {
        if self.repeats(next) {
            return true;
        }
        let accented = |letter: &Mark, accent: &Mark| {
            let is_over = (letter.start..letter.end).contains(&((accent.start + accent.end) / 2.0));
            let (_, sign) = ACCENTS.iter().find(|(own, _)| is_over && **own == *accent.text)?;
            let base = letter
                .text
                .chars()
                .next()
                .filter(|base| base.is_alphabetic() && base.len_utf8() == letter.text.len())?;
            Some(String::from_iter([if base == 'ı' { 'i' } else { base }, *sign].into_iter().nfc()))
        };
        if let Some(text) = accented(self, next) {
            self.text = text.into();
        } else if let Some(text) = accented(next, self) {
            *self = Mark { text: text.into(), space: self.space, ..*next };
        } else {
            return false;
        }
        true
    }

    fn repeats(&self, other: &Mark) -> bool {
        (self.start - other.start).abs() < 0.2 * (self.end - self.start).min(self.size) && self.text == other.text
    }

    fn is_accent(&self) -> bool {
        self.end - self.start < 0.1 * self.size && self.text.starts_with(is_combining_mark)
    }

    fn gap_before(&self, next: &Mark, tracking: f64) -> Gap {
        let gap = (next.start - self.end) / self.size.max(next.size);
        match next.space {
            _ if gap > COLUMN => Gap::Cell,
            _ if gap > SPACE + tracking || gap < -1.0 => Gap::Space,
            // In a text that is drawn from right to left, it was on the other side.
            Some(_) if order::is_right_to_left(&next.text) && gap < TOUCHING => Gap::None,
            Some(width) if width == 0.0 || gap.abs() > TOUCHING || gap.is_nan() => Gap::Space,
            _ => Gap::None,
        }
    }
}

/// Joins each mark that has no width to its letter. In a script that runs from right to left, that is drawn after it.
fn with_accents(marks: Vec<Mark>) -> Vec<Mark> {
    let (mut joined, mut waiting) = (Vec::<Mark>::new(), Vec::<Mark>::new());
    let join = |letter: &mut Mark, accents: &[Mark]| {
        if !accents.is_empty() {
            letter.text =
                String::from_iter([&*letter.text].into_iter().chain(accents.iter().map(|it| &*it.text))).into();
        }
    };
    for mut mark in marks {
        if mark.is_accent() {
            waiting.push(mark);
            continue;
        }
        let is_own = |accent: &Mark| {
            joined.is_empty()
                || order::is_right_to_left(&mark.text)
                    && (mark.start - 0.2 * mark.size..mark.end).contains(&accent.start)
        };
        let (own, others): (Vec<_>, Vec<_>) = waiting.drain(..).partition(is_own);
        mark.space = mark.space.or(own.first().and_then(|accent| accent.space));
        join(&mut mark, &own);
        joined.last_mut().into_iter().for_each(|last| join(last, &others));
        joined.push(mark);
    }
    match joined.last_mut() {
        Some(last) => join(last, &waiting),
        None => return waiting,
    }
    joined
}

/// How far apart all the letters of a line are set, as in a heading. Single letters that are words look much the same,
/// so the gap must be narrower than a space, or the line must have wider ones too.
fn tracking(marks: &[Mark]) -> f64 {
    let gaps = || marks.windows(2).map(|pair| (pair[1].start - pair[0].end) / pair[0].size);
    let (least, most) = (gaps().fold(f64::MAX, f64::min), gaps().fold(0.0, f64::max));
    let has_words = marks.iter().skip(1).any(|mark| mark.space.is_some()) && most > least + SPACE;
    let is_lettered =
        || marks.iter().filter(|mark| mark.text.starts_with(char::is_alphabetic)).count() * 4 > marks.len() * 3;
    if marks.len() > 4 && least > 0.0 && least < if has_words { 0.5 } else { 0.21 } && is_lettered() {
        least
    } else {
        0.0
    }
}

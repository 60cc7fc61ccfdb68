//! A classifier as bytes. Counts are LEB128, floats take four bytes with the lowest first, and an absent one is NaN.
//!
//! ```text
//! "WTXC", version, held-out rows, accuracy, macro F1
//! classes:  count, then each one's label, rows, precision, recall, scale, bias, and terms (count, then text and weight)
//! features: count, then each one's step from the hash before, rarity (a byte), and weights (count, then step from the
//!           class before and a signed byte)
//! ```

use std::fmt;

use crate::classifier::{Class, Classifier, Line, Scores};
use crate::features::Feature;
use crate::train::MOST_CLASSES;
use crate::vectors::Vocabulary;

const MAGIC: &[u8] = b"WTXC";
const VERSION: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    Version(u64),
    Damaged,
}

struct Writer(Vec<u8>);

struct Reader<'a>(&'a [u8]);

impl Classifier {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer(MAGIC.to_vec());
        out.number(VERSION);
        out.number(self.scores.map_or(0, |scores| scores.rows));
        out.floats(self.scores.map_or([f32::NAN; 2], |scores| [scores.accuracy, scores.macro_f1]));
        out.number(self.classes.len() as u64);
        for (class, line) in self.classes.iter().zip(&self.lines) {
            out.text(&class.label);
            out.number(class.rows);
            out.floats([class.precision.unwrap_or(f32::NAN), class.recall.unwrap_or(f32::NAN), line.scale, line.bias]);
            out.number(class.terms.len() as u64);
            for (term, weight) in &class.terms {
                out.text(term);
                out.floats([*weight]);
            }
        }
        out.number(self.vocabulary.features.len() as u64);
        let mut last = 0;
        for (place, &(Feature(hash), rarity)) in self.vocabulary.features.iter().enumerate() {
            out.number((hash - std::mem::replace(&mut last, hash)).into());
            out.0.push(rarity);
            out.number(self.weights_of(place).len() as u64);
            let mut last = 0;
            for &(class, weight) in self.weights_of(place) {
                out.number((class - std::mem::replace(&mut last, class)).into());
                out.0.push(weight.cast_unsigned());
            }
        }
        out.0
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Classifier, Unreadable> {
        let mut reader = Reader(bytes.strip_prefix(MAGIC).ok_or(Unreadable::Damaged)?);
        match reader.number() {
            Some(VERSION) => reader.classifier().filter(|_| reader.0.is_empty()).ok_or(Unreadable::Damaged),
            other => Err(other.map_or(Unreadable::Damaged, Unreadable::Version)),
        }
    }
}

impl Writer {
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    fn floats<const N: usize>(&mut self, floats: [f32; N]) {
        self.0.extend(floats.into_iter().flat_map(f32::to_le_bytes));
    }

    fn text(&mut self, text: &str) {
        self.number(text.len() as u64);
        self.0.extend(text.as_bytes());
    }
}

impl Reader<'_> {
    fn classifier(&mut self) -> Option<Classifier> {
        let scores = Scores { rows: self.number()?, accuracy: self.float()?, macro_f1: self.float()? };
        let count = self.number().filter(|count| (2..=MOST_CLASSES as u64).contains(count))?;
        let (classes, lines): (Vec<_>, _) = (0..count).map(|_| self.class()).collect::<Option<_>>()?;
        let (mut features, mut starts, mut weights, mut hash) = (Vec::new(), vec![0], Vec::new(), 0u32);
        for _ in 0..self.number()? {
            hash = hash.checked_add(self.number()?.try_into().ok()?)?;
            features.push((Feature(hash), self.byte()?));
            let mut class = 0u64;
            for _ in 0..self.number()? {
                class = class.checked_add(self.number()?).filter(|&class| class < count)?;
                weights.push((class as u16, self.byte()?.cast_signed()));
            }
            starts.push(weights.len().try_into().ok()?);
        }
        weights.shrink_to_fit();
        let (scores, vocabulary) = ((scores.rows > 0).then_some(scores), Vocabulary::new(features));
        Some(Classifier { classes, scores, lines, vocabulary, starts, weights })
    }

    fn class(&mut self) -> Option<(Class, Line)> {
        let (label, rows) = (self.text()?, self.number()?);
        let [precision, recall] = [self.float()?, self.float()?].map(|share| (!share.is_nan()).then_some(share));
        let line = Line { scale: self.float()?, bias: self.float()? };
        let terms = (0..self.number()?).map(|_| self.text().zip(self.float())).collect::<Option<_>>()?;
        Some((Class { label, rows, terms, precision, recall }, line))
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    fn float(&mut self) -> Option<f32> {
        Some(f32::from_le_bytes(self.0.split_off(..4)?.try_into().ok()?))
    }

    fn text(&mut self) -> Option<String> {
        let length = usize::try_from(self.number()?).ok()?;
        Some(str::from_utf8(self.0.split_off(..length)?).ok()?.to_owned())
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Unreadable::Version(version) => {
                write!(out, "the classifier is stored in version {version} of its format, but only {VERSION} is known")
            }
            Unreadable::Damaged => write!(out, "the stored classifier is damaged"),
        }
    }
}

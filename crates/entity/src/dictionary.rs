//! A user's own phrases, each with a type and a normalized form.

use std::fmt;
use std::ops::Range;

use foldhash::HashMap;

use crate::finder::Check;
use crate::phrases::Phrases;
use crate::pieces::Text;
use crate::{Entity, Kind};

/// This bounds the work at each place in a text.
const MOST_CHARACTERS: usize = 200;

#[derive(Default)]
pub struct Dictionary {
    /// Each variant's latest meaning, as its number from 1.
    variants: Phrases<u32>,
    meanings: Vec<Meaning>,
    kinds: Vec<Kind>,
    normalized: String,
}

#[derive(Default)]
pub struct DictionaryBuilder {
    dictionary: Dictionary,
    kinds: HashMap<Box<str>, u32>,
    kind_bytes: usize,
}

/// The start of a variant that is too long.
#[derive(Debug)]
pub struct LongVariant(String);

struct Meaning {
    kind: u32,
    normalized: Range<usize>,
    /// The number of the variant's meaning before this one, or 0.
    earlier: u32,
}

impl DictionaryBuilder {
    /// A blank variant is left out.
    pub fn push(&mut self, variant: &str, normalized: &str, kind: &str) -> Result<(), LongVariant> {
        if variant.chars().nth(MOST_CHARACTERS).is_some() {
            return Err(LongVariant(variant.chars().take(30).collect()));
        }
        let Dictionary { variants, meanings, kinds, normalized: texts } = &mut self.dictionary;
        let Some(latest) = variants.entry(&Text::new(variant)) else { return Ok(()) };
        let kind = self.kinds.get(kind).copied().unwrap_or_else(|| {
            self.kinds.insert(kind.into(), kinds.len() as u32);
            self.kind_bytes += 2 * (kind.len() + 4 * size_of::<Kind>());
            kinds.push(Kind::named(kind));
            kinds.len() as u32 - 1
        });
        meanings.push(Meaning { kind, normalized: texts.len()..texts.len() + normalized.len(), earlier: *latest });
        texts.push_str(normalized);
        *latest = meanings.len() as u32;
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        let Dictionary { variants, meanings, normalized, .. } = &self.dictionary;
        variants.bytes() + meanings.capacity() * size_of::<Meaning>() + normalized.capacity() + self.kind_bytes
    }

    /// What it finds does not depend on the order in which the variants came.
    pub fn finish(mut self) -> Dictionary {
        let Dictionary { variants, meanings, kinds, normalized } = &mut self.dictionary;
        let mut numbers = Vec::new();
        for latest in variants.values_mut() {
            numbers.clear();
            numbers.extend(chain(meanings, *latest));
            let content = |number: &u32| {
                let meaning = &meanings[*number as usize - 1];
                (kinds[meaning.kind as usize].name(), &normalized[meaning.normalized.clone()])
            };
            numbers.sort_unstable_by_key(content);
            numbers.dedup_by_key(|number| content(number));
            *latest = 0;
            for &number in numbers.iter().rev() {
                meanings[number as usize - 1].earlier = std::mem::replace(latest, number);
            }
        }
        self.dictionary
    }
}

impl Dictionary {
    /// From left to right, the longest variant at each place. Its meanings may be many and long, so each is charged.
    pub(crate) fn find<E>(&self, text: &Text, check: Check<E>) -> Result<Vec<Entity>, E> {
        let (mut found, mut at, mut held) = (Vec::new(), 0, 0);
        while at < text.len() {
            let whole = self.variants.at(text, at).filter(|(end, latest)| **latest != 0 && is_alone(text, at..*end));
            let Some((end, latest)) = whole.last() else {
                at += 1;
                continue;
            };
            for number in chain(&self.meanings, *latest) {
                let Meaning { kind, normalized, .. } = &self.meanings[number as usize - 1];
                let normalized = Some(self.normalized[normalized.clone()].to_owned());
                let entity =
                    Entity { kind: self.kinds[*kind as usize].clone(), bytes: text.bytes(at..end), normalized };
                held += entity.size();
                check(held)?;
                found.push(entity);
            }
            at = end;
        }
        Ok(found)
    }
}

impl fmt::Display for LongVariant {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the variant that starts \"{}\" has more than {MOST_CHARACTERS} characters", self.0)
    }
}

fn chain(meanings: &[Meaning], latest: u32) -> impl Iterator<Item = u32> {
    let all = std::iter::successors(Some(latest), |number| Some(meanings[number.checked_sub(1)? as usize].earlier));
    all.take_while(|number| *number != 0)
}

/// `.NET` is not in `ASP.NET`, nor `7` in `7.5`, nor `don` in `don't`.
fn is_alone(text: &Text, pieces: Range<usize>) -> bool {
    let is_number = |at: usize| text.digits(at).next().is_some();
    let is_in_number = |at: usize| text.is_link(at, ".,") && is_number(at - 1) && is_number(at + 1);
    let is_attached = text.is_link(pieces.start, ".#@") && text.is_alphanumeric(pieces.start - 1);
    let is_negated = text.is_link(pieces.end, "'") && text.piece(pieces.end + 1).eq_ignore_ascii_case("t");
    let is_cut = is_in_number(pieces.start.wrapping_sub(1)) || is_in_number(pieces.end);
    !(is_attached || is_negated || is_cut) && text.is_whole(pieces)
}

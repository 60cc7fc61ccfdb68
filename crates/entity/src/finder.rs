//! Goes through a text, and settles what overlaps: a dictionary comes before patterns, and patterns before names.
//!
//! A long text is read a passage at a time, which bounds the memory and the time between two checks of the interrupt.
//! Each passage is read with some of the next, so an entity that crosses the cut is found whole.

use std::convert::Infallible;
use std::ops::Range;

use weir_language::Language;

use crate::pieces::Text;
use crate::spoken::Spoken;
use crate::{Dictionary, Kind, names, patterns};

/// In bytes.
const PASSAGE: usize = 128 << 10;
const READ_AHEAD: usize = 8 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entity {
    pub kind: Kind,
    pub bytes: Range<usize>,
    /// `None` where the text can be read in several ways.
    pub normalized: Option<String>,
}

#[derive(Default)]
pub struct Options<'a> {
    /// `None` detects it.
    pub language: Option<Language>,
    pub dictionary: Option<&'a Dictionary>,
    /// What another model has found, in order. It takes the place of the built-in persons, organizations and places.
    pub names: Option<Vec<Entity>>,
}

pub type Check<'a, E> = &'a mut dyn FnMut(usize) -> Result<(), E>;

impl Entity {
    /// With its room in a list that grows.
    pub(crate) fn size(&self) -> usize {
        2 * size_of::<Entity>() + self.normalized.as_ref().map_or(0, String::capacity)
    }
}

/// In the order of the text. None overlap, except that a variant with several meanings gives an entity for each.
pub fn find(text: &str, options: Options) -> Vec<Entity> {
    let Ok(found) = try_find(text, options, &mut |_| Ok::<(), Infallible>(()));
    found
}

/// [`find`], which now and then tells `check` how many bytes it holds, and stops if that fails.
pub fn try_find<E>(text: &str, options: Options, check: Check<E>) -> Result<Vec<Entity>, E> {
    let (mut all, mut start, mut held) = (Vec::new(), 0, 0);
    while start < text.len() {
        check(held)?;
        let rest = &text[start..];
        let passage = &rest[..rest.floor_char_boundary(PASSAGE + READ_AHEAD)];
        let mut cut = if passage.len() == rest.len() { rest.len() } else { cut_of(passage) };
        for mut entity in in_passage(passage, &options, &mut |more| check(held + more))? {
            if entity.bytes.start >= cut {
                break;
            }
            cut = cut.max(entity.bytes.end);
            entity.bytes = start + entity.bytes.start..start + entity.bytes.end;
            held += entity.size();
            all.push(entity);
        }
        start += cut;
    }
    check(held)?;
    Ok(overlay(all, options.names.unwrap_or_default()))
}

/// All of `strong`, and those of `weak` that overlap none of them. Each list is in order, and so is the result.
pub fn overlay(strong: Vec<Entity>, weak: Vec<Entity>) -> Vec<Entity> {
    if weak.is_empty() {
        return strong;
    }
    let (mut all, mut strong) = (Vec::with_capacity(strong.len() + weak.len()), strong.into_iter().peekable());
    for entity in weak {
        all.extend(std::iter::from_fn(|| strong.next_if(|next| next.bytes.end <= entity.bytes.start)));
        if strong.peek().is_none_or(|next| next.bytes.start >= entity.bytes.end) {
            all.push(entity);
        }
    }
    all.extend(strong);
    all
}

fn in_passage<E>(passage: &str, options: &Options, check: Check<E>) -> Result<Vec<Entity>, E> {
    let text = Text::new(passage);
    let spoken = Spoken::in_text(&text, options.language);
    let mut found = patterns::find(&text, spoken);
    if let Some(dictionary) = options.dictionary {
        let mut own = dictionary.find(&text, check)?;
        own.retain(|entity| !is_part_of_one(&found, &entity.bytes));
        found = overlay(own, found);
    }
    if options.names.is_some() {
        return Ok(found);
    }
    let names = names::find(&text, spoken, &found);
    Ok(overlay(found, names))
}

fn is_part_of_one(entities: &[Entity], bytes: &Range<usize>) -> bool {
    let before = &entities[..entities.partition_point(|entity| entity.bytes.start <= bytes.start)];
    before.last().is_some_and(|entity| entity.bytes.end >= bytes.end && entity.bytes != *bytes)
}

/// The next passage cannot look back, so it had best start with a line or a sentence.
fn cut_of(passage: &str) -> usize {
    let (least, most) = (passage.floor_char_boundary(PASSAGE / 2), passage.floor_char_boundary(PASSAGE));
    let after = |mark: &&str| passage[least..most].rfind(*mark).map(|at| least + at + mark.len());
    ["\n", "。", ". ", " "].iter().find_map(after).unwrap_or(most)
}

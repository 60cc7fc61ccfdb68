//! What is counted and looked up: each value, each word, and rougher forms that survive a misspelling.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::FixedState;
use smallvec::SmallVec;

use crate::field::{Field, Role, Shape};

/// The hash of a text, with its group of fields and its form. It is never stored.
pub type Term = u64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Value,
    Word,
    Rough,
    /// The sounds of a given and a family name, in either order.
    Names,
    /// The first or last letters: one mistake leaves one of them whole.
    End,
    /// The domain of a mailbox, which is only counted.
    Domain,
}

/// A record has this many bytes of signature, each a hash of the start of one field.
pub const LANES: usize = 8;

pub fn of_field(fields: &[Field], at: usize, form: Form, text: &[u8]) -> Term {
    // A phone is found with or without its area code.
    let start = if fields[at].shape == Shape::Phone { text.len().saturating_sub(7) } else { 0 };
    term(fields[at].group(at), form, &text[start..])
}

fn term(group: usize, form: Form, text: &[u8]) -> Term {
    let mut hasher = FixedState::with_seed(group as u64 * 8 + form as u64).build_hasher();
    hasher.write(text);
    hasher.finish()
}

pub fn words(value: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    value.split(|byte| *byte == b' ')
}

pub fn compact(value: &[u8]) -> SmallVec<[u8; 64]> {
    value.iter().copied().filter(|byte| *byte != b' ').collect()
}

/// The local part and the domain.
pub fn mailbox(value: &[u8]) -> (&[u8], &[u8]) {
    value.split_at(value.iter().position(|byte| *byte == b'@').unwrap_or(value.len()))
}

/// Gives each term of a record with its field and form. A word that is repeated comes again.
pub fn each(fields: &[Field], values: &[&[u8]], mut visit: impl FnMut(usize, Form, Term)) {
    // With few columns, a mistake in one leaves too little else to find a row by. With many, it leaves plenty.
    let columns = fields.last().map_or(0, |last| last.column + 1);
    let (has_few, has_many) = (columns <= 4, columns >= 8);
    let mut names = SmallVec::<[Term; 2]>::new();
    for (at, (field, &value)) in fields.iter().zip(values).enumerate().filter(|(_, (_, value))| !value.is_empty()) {
        let mut give = |form, text: &[u8]| {
            let term = of_field(fields, at, form, text);
            visit(at, form, term);
            term
        };
        give(Form::Value, value);
        if field.shape.has_words() {
            words(value).for_each(|word| _ = give(Form::Word, word));
        }
        match field.shape {
            _ if matches!(field.role, Role::Given | Role::Family) => {
                let sound = sound(value);
                names.push(if has_many {
                    of_field(fields, at, Form::Rough, &sound)
                } else {
                    give(Form::Rough, &sound)
                });
            }
            Shape::Marks => words(value).filter_map(longest_number).for_each(|number| _ = give(Form::Rough, number)),
            Shape::Email => {
                give(Form::Domain, mailbox(value).1);
                if !has_many {
                    give(Form::Rough, mailbox(value).0);
                }
            }
            Shape::Date { .. } if value.len() >= 8 && (value.len() > 8 || value[6..] <= b"12"[..]) => {
                let (month, day) = (&value[4..6], &value[6..8]);
                give(Form::Rough, &[&value[..4], month.min(day), month.max(day)].concat());
            }
            _ => {}
        }
        if has_few && matches!(field.role, Role::Title | Role::Family | Role::Own | Role::Street) {
            let letters = compact(value);
            let length = (letters.len() / 2).clamp(3, 6);
            if letters.len() > length {
                give(Form::End, &letters[..length]);
                give(Form::End, &[&letters[letters.len() - length..], b"$"].concat());
            }
        }
        // Either part of a name may be too common to look up, when both together are not.
        if let [first, second] = names[..] {
            visit(at, Form::Names, first.wrapping_add(second));
            names.clear();
        }
    }
}

/// The fields that have a lane.
pub fn lanes(fields: &[Field]) -> Vec<usize> {
    let mut lanes = Vec::from_iter((0..fields.len()).filter(|&at| fields[at].shape != Shape::Unit));
    lanes.sort_by_key(|&at| fields[at].role);
    lanes.truncate(LANES);
    lanes
}

/// Zero stands for a missing value.
pub fn signature(fields: &[Field], lanes: &[usize], values: &[&[u8]]) -> [u8; LANES] {
    let mut signature = [0; LANES];
    for (lane, &at) in signature.iter_mut().zip(lanes).filter(|(_, at)| !values[**at].is_empty()) {
        let length = if fields[at].shape.is_name() { 2 } else { 6 };
        *lane = (term(0, Form::End, &values[at][..values[at].len().min(length)]) as u8).max(1);
    }
    signature
}

/// The consonants, with those that sound alike as one.
pub fn sound(name: &[u8]) -> SmallVec<[u8; 24]> {
    let mut sound = SmallVec::new();
    for (at, letter) in name.iter().enumerate() {
        let next = match letter {
            b'a' | b'e' | b'i' | b'o' | b'u' | b'y' if at == 0 => b'a',
            b'h' if at == 0 => b'h',
            b'a' | b'e' | b'i' | b'o' | b'u' | b'y' | b'h' | b' ' => continue,
            b'p' if name.get(at + 1) == Some(&b'h') => b'f',
            b'c' | b'q' => b'k',
            b'z' => b's',
            b'w' => b'v',
            b'd' => b't',
            other => *other,
        };
        if sound.last() != Some(&next) {
            sound.push(next);
        }
    }
    sound
}

/// What `ab1234` shares with `1234x`.
fn longest_number(word: &[u8]) -> Option<&[u8]> {
    word.split(|byte| !byte.is_ascii_digit()).max_by_key(|run| run.len()).filter(|run| run.len() > 2)
}

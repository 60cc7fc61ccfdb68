//! `LIKE` with a constant pattern whose only wildcard is `%`.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanArray};
use memchr::memmem::Finder;
use weir_types::Type;

use super::{RowFunction, Vector};
use crate::lanes;
use crate::shape::Shape;

/// The texts between the wildcards of a pattern that has at least one.
struct Pattern {
    prefix: Vec<u8>,
    inner: Vec<Finder<'static>>,
    suffix: Vec<u8>,
}

pub fn like(function: &RowFunction, negated: bool) -> Option<Vector> {
    let [input, pattern] = function.arguments.as_slice() else { return None };
    let text = pattern.as_constant()?.as_str()?;
    // `LIKE` sees the padding of a `char(n)`, which is not stored, so the pattern must be one that padding cannot match.
    let blind_to_padding = text.ends_with('%') && !text.trim_end_matches('%').ends_with(' ');
    match input.shape.ty {
        Type::Text | Type::Char(None) => {}
        Type::Char(Some(_)) if blind_to_padding => {}
        _ => return None,
    }
    let (input, pattern) = (input.clone(), Pattern::parse(text)?);
    Some(Vector::new(Shape::boolean(input.shape.nullable), input.fallible, move |frame, active| {
        let array = input.evaluate(frame, active)?;
        let strings = array.as_string_view();
        let holds = |row| pattern.matches(strings.value(row).as_bytes()) != negated;
        Ok(Arc::new(BooleanArray::new(lanes::test_among(frame.rows, active, holds), array.nulls().cloned())))
    }))
}

impl Pattern {
    fn parse(text: &str) -> Option<Pattern> {
        if text.contains(['_', '\\']) {
            return None;
        }
        let mut pieces = text.split('%');
        let (prefix, suffix) = (pieces.next()?.into(), pieces.next_back()?.into());
        let inner = pieces.filter(|piece| !piece.is_empty()).map(|piece| Finder::new(piece).into_owned()).collect();
        Some(Pattern { prefix, inner, suffix })
    }

    #[inline]
    fn matches(&self, text: &[u8]) -> bool {
        // The ends are mostly a few bytes or none, which is not worth a call to compare.
        let has_ends = |_: &&[u8]| {
            self.prefix.iter().zip(text).all(|(a, b)| a == b)
                && self.suffix.iter().rev().zip(text.iter().rev()).all(|(a, b)| a == b)
        };
        let middle = text.get(self.prefix.len()..text.len().wrapping_sub(self.suffix.len())).filter(has_ends);
        let find_all = |middle| {
            self.inner
                .iter()
                .try_fold(middle, |rest: &[u8], piece| rest.get(piece.find(rest)? + piece.needle().len()..))
        };
        middle.and_then(find_all).is_some()
    }
}

//! `substring`, `left` and `right` of text, with constant counts.

use std::sync::Arc;

use arrow::array::{Array, AsArray, StringViewBuilder};
use weir_types::Type;

use super::{RowFunction, Vector};

#[derive(Clone, Copy)]
enum Piece {
    /// So many characters are skipped, and up to so many taken.
    From(usize, usize),
    Last(usize),
}

/// `None` for a count that is negative, which is an error or counts from the other end.
pub fn piece(name: &str, function: &RowFunction, types: &[Type]) -> Option<Vector> {
    let (input, counts) = function.arguments.split_first().filter(|_| types.first() == Some(&Type::Text))?;
    let counts = counts.iter().map(|count| usize::try_from(count.as_constant()?.as_int()?).ok());
    let piece = match (name, &counts.collect::<Option<Vec<_>>>()?[..]) {
        ("left", &[count]) => Piece::From(0, count),
        ("right", &[count]) => Piece::Last(count),
        ("substring" | "substr", &[start]) if start > 0 => Piece::From(start - 1, usize::MAX),
        ("substring" | "substr", &[start, count]) if start > 0 => Piece::From(start - 1, count),
        _ => return None,
    };
    let input = Some(input.clone()).filter(|input| input.shape.ty == Type::Text)?;
    Some(Vector::new(input.shape, input.fallible, move |frame, active| {
        let (array, mut pieces) = (input.evaluate(frame, active)?, StringViewBuilder::with_capacity(frame.rows));
        let texts = array.as_string_view();
        for row in 0..frame.rows {
            let counts = texts.is_valid(row) && active.is_none_or(|active| active.value(row));
            pieces.append_option(counts.then(|| piece.of(texts.value(row))));
        }
        Ok(Arc::new(pieces.finish()))
    }))
}

impl Piece {
    #[inline]
    fn of(self, text: &str) -> &str {
        let after = |text: &str, characters: usize| text.char_indices().nth(characters).map_or(text.len(), |it| it.0);
        match self {
            Piece::From(skipped, taken) => {
                let rest = &text[after(text, skipped)..];
                if taken >= rest.len() { rest } else { &rest[..after(rest, taken)] }
            }
            Piece::Last(taken) => &text[text.char_indices().rev().take(taken).last().map_or(text.len(), |it| it.0)..],
        }
    }
}

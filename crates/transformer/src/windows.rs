//! Covers a text with windows that overlap by a quarter, so that no token is judged at the edge of one.
//!
//! ```text
//! tokens   0 . . . . . . . 8 . . . . . 14
//! first    [= = = = = = = -]
//! second               [- = = = = = = =]        `=` is what a window owns
//! ```

use std::ops::Range;

/// A window that took fewer tokens of a text could not overlap the next.
pub const NARROWEST: usize = 4;

pub struct Window {
    pub tokens: Range<usize>,
    /// Those of them for which its result counts. Each token is owned by one window.
    pub own: Range<usize>,
}

/// The last window ends with the text, and is as wide as the others.
pub fn cover(tokens: usize, width: usize) -> impl Iterator<Item = Window> {
    let (last_start, stride) = (tokens.saturating_sub(width), width - width / 4);
    let count = if tokens == 0 { 0 } else { last_start.div_ceil(stride) + 1 };
    let start = move |number: usize| (number * stride).min(last_start);
    let border = move |number: usize| match number {
        0 => 0,
        _ if number == count => tokens,
        _ => (start(number) + start(number - 1) + width) / 2,
    };
    (0..count)
        .map(move |it| Window { tokens: start(it)..tokens.min(start(it) + width), own: border(it)..border(it + 1) })
}

//! Distances between two sequences, of bytes or of characters.

/// The fewest insertions, deletions, substitutions and swaps of neighbours that turn one into the other, if that is at
/// most `limit`. The time is linear in the length and exponential in the limit, which is meant to be three or less.
pub fn edits_within<T: PartialEq>(a: &[T], b: &[T], limit: usize) -> Option<usize> {
    if a.len().abs_diff(b.len()) > limit {
        return None;
    }
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[start..], &b[start..]);
    if a.is_empty() || b.is_empty() {
        return Some(a.len().max(b.len()));
    }
    let is_swap = a.len() > 1 && b.len() > 1 && a[0] == b[1] && a[1] == b[0];
    let (mut best, mut spare) = (None, limit.checked_sub(1)?);
    for (from_a, from_b) in [(1, 1), (1, 0), (0, 1), (2, 2)].into_iter().take(3 + usize::from(is_swap)) {
        if let Some(rest) = edits_within(&a[from_a..], &b[from_b..], spare) {
            best = Some(rest + 1);
            let Some(fewer) = rest.checked_sub(1) else { break };
            spare = fewer;
        }
    }
    best
}

/// Jaro's similarity, from 0 to 1. The time is the product of the lengths.
pub fn jaro<T: PartialEq>(a: &[T], b: &[T]) -> f64 {
    const SHORT: usize = 64;
    if a.len().max(b.len()) <= SHORT {
        jaro_marking(a, b, &mut [false; SHORT], &mut [false; SHORT])
    } else {
        jaro_marking(a, b, &mut vec![false; a.len()], &mut vec![false; b.len()])
    }
}

/// [`jaro`], raised for a shared start of up to four if it is above 0.7, as Winkler defined it.
pub fn jaro_winkler<T: PartialEq>(a: &[T], b: &[T]) -> f64 {
    let plain = jaro(a, b);
    let start = a.iter().zip(b).take(4).take_while(|(a, b)| a == b).count();
    if plain > 0.7 { plain + start as f64 * 0.1 * (1.0 - plain) } else { plain }
}

fn jaro_marking<T: PartialEq>(a: &[T], b: &[T], in_a: &mut [bool], in_b: &mut [bool]) -> f64 {
    if a.is_empty() || b.is_empty() {
        return f64::from(a.is_empty() && b.is_empty());
    }
    let (reach, mut shared) = ((a.len().max(b.len()) / 2).saturating_sub(1), 0);
    for (at, item) in a.iter().enumerate() {
        let mut near = at.saturating_sub(reach)..b.len().min(at + reach + 1);
        if let Some(other) = near.find(|&other| !in_b[other] && b[other] == *item) {
            (in_a[at], in_b[other], shared) = (true, true, shared + 1);
        }
    }
    if shared == 0 {
        return 0.0;
    }
    let (from_a, from_b) = ((0..a.len()).filter(|&at| in_a[at]), (0..b.len()).filter(|&at| in_b[at]));
    let swaps = from_a.zip(from_b).filter(|&(left, right)| a[left] != b[right]).count() / 2;
    let share = |part: usize, whole: usize| part as f64 / whole as f64;
    (share(shared, a.len()) + share(shared, b.len()) + share(shared - swaps, shared)) / 3.0
}

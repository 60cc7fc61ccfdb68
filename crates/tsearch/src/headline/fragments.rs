//! A headline of several pieces.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use weir_types::Result;

use super::{Row, Tally};
use crate::Work;

/// A piece of a cover, of no more than the most words.
struct Fragment {
    first: usize,
    last: usize,
    tally: Tally,
}

/// Those with the most marked words come first, and then the shortest. False if there is none.
pub fn show_best(row: &mut Row, work: &mut Work) -> Result<bool> {
    let mut fragments = Vec::new();
    row.covers(work, |mut first, last, work| {
        work.step(last - first)?;
        while first <= last {
            let fragment = Fragment::first_of(row, first, last);
            first = fragment.last + 1;
            fragments.push(fragment);
            work.hold(2 * size_of::<Fragment>())?;
        }
        Ok(())
    })?;
    fragments.sort_by_key(|fragment| (Reverse(fragment.tally.hits), fragment.tally.words));
    // The last cell of each that is shown, by its first.
    let mut shown = BTreeMap::new();
    for mut fragment in fragments {
        if shown.len() as i64 >= row.settings.max_fragments {
            break;
        }
        if shown.range(..=fragment.last).next_back().is_none_or(|(_, last)| *last < fragment.first) {
            fragment.stretch(row);
            work.step(fragment.last - fragment.first)?;
            row.show(fragment.first..fragment.last + 1);
            shown.insert(fragment.first, fragment.last);
        }
    }
    Ok(!shown.is_empty())
}

impl Fragment {
    /// It starts and, if it can, ends with a marked word.
    fn first_of(row: &Row, from: usize, end: usize) -> Fragment {
        let first = (from..end).find(|at| row.cells[*at].is_hit()).unwrap_or(end);
        let (next, mut tally) = row.fill(first..end + 1, row.settings.max_words);
        let mut last = end;
        for at in (first..=next).rev().filter(|_| next < end) {
            last = at;
            if row.cells[at].is_hit() {
                break;
            }
            tally.add(&row.cells[at], -1);
        }
        Fragment { first, last, tally }
    }

    /// Takes words from both sides, half of those that it has room for from the left.
    fn stretch(&mut self, row: &Row) {
        let (most, first, last) = (row.settings.max_words, self.first, self.last);
        let is_free = |at: usize| row.cells.get(at).is_some_and(|cell| !cell.is_shown);
        let half = self.tally.words + (most - self.tally.words) / 2;
        while self.tally.words < half && is_free(self.first.wrapping_sub(1)) {
            self.first -= 1;
            self.tally.add(&row.cells[self.first], 1);
        }
        while self.first < first && row.is_poor_end(self.first) {
            self.tally.add(&row.cells[self.first], -1);
            self.first += 1;
        }
        while self.tally.words < most && is_free(self.last + 1) {
            self.last += 1;
            self.tally.add(&row.cells[self.last], 1);
        }
        while self.last > last && row.is_poor_end(self.last) {
            self.last -= 1;
        }
    }
}

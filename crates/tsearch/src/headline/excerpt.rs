//! A headline of one piece.

use std::ops::Range;

use weir_types::Result;

use super::{Row, Tally};
use crate::Work;

/// The first that holds its whole cover, has the most marked words and ends well, in that order of importance.
pub fn best(row: &Row, work: &mut Work) -> Result<Option<Range<usize>>> {
    let mut best = None;
    row.covers(work, |first, last, work| {
        let (next, mut tally) = row.fill(first..last + 1, row.settings.max_words);
        let cells = match tally.words < row.settings.max_words {
            true => grown(row, first..next, &mut tally),
            false => first..cut(row, next, last, &mut tally),
        };
        work.step(cells.len())?;
        let merit = (cells.end > last, tally.hits, !row.is_poor_end(cells.end.wrapping_sub(1)));
        if tally.hits >= 0 && best.as_ref().is_none_or(|(most, _)| merit > *most) {
            best = Some((merit, cells));
        }
        Ok(())
    })?;
    Ok(best.map(|(_, cells)| cells))
}

/// Goes on to a good end past the least number of words. If the text ends too soon, it starts earlier.
fn grown(row: &Row, mut cells: Range<usize>, tally: &mut Tally) -> Range<usize> {
    let (least, most) = (row.settings.min_words, row.settings.max_words);
    let may_stop = |at: usize, tally: &Tally| tally.words >= most || (tally.words >= least && !row.is_poor_end(at));
    while cells.end < row.cells.len() && !may_stop(cells.end - 1, tally) {
        tally.add(&row.cells[cells.end], 1);
        cells.end += 1;
    }
    let is_short = tally.words < least;
    while is_short && cells.start > 0 && !may_stop(cells.start, tally) {
        cells.start -= 1;
        tally.add(&row.cells[cells.start], 1);
    }
    cells
}

/// Goes back to a good end. As in PostgreSQL it starts from the cell after those counted, if the cover has that.
fn cut(row: &Row, next: usize, last: usize, tally: &mut Tally) -> usize {
    let mut end = next;
    for at in (0..=next.min(last)).rev() {
        if tally.words <= row.settings.min_words || !row.is_poor_end(at) {
            break;
        }
        tally.add(&row.cells[at], -1);
        end = at;
    }
    end
}

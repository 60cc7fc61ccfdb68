//! Orders buffered rows: stably, and in steps short enough to be interrupted.
//!
//! Comparing rows through their numbers misses the cache twice each time. So each number carries the first bytes of its
//! row's key, in a form that sorts as an integer, and the rows are read only to break ties between longer keys.

use std::cmp::Ordering;

use weir_plan::Direction;
use weir_types::{Interrupt, Result, Value, key};

use crate::rows::Rows;

/// What [`sort`] needs for each row, for its caller to charge.
pub(crate) const BYTES_PER_ROW: usize = size_of::<Entry>();

/// Sorting this many entries takes a few milliseconds.
const RUN: usize = 1 << 16;
const PREFIX: usize = 16;

struct Entry {
    prefix: (u64, u64),
    number: usize,
}

/// The first bytes of a key.
#[derive(Default)]
struct Prefix {
    bytes: [u8; PREFIX],
    len: usize,
    /// Applied to each byte, to turn the order round.
    mask: u8,
    truncated: bool,
}

/// The numbers of the rows, in the order of their first columns: one for each direction.
pub(crate) fn sort(rows: &Rows, directions: &[Direction], interrupt: &Interrupt) -> Result<Vec<usize>> {
    let mut entries = Vec::with_capacity(rows.len());
    let mut truncated = false;
    for number in 0..rows.len() {
        if number % RUN == RUN - 1 {
            interrupt.check()?;
        }
        let prefix = Prefix::of(rows.get(number), directions);
        let whole = u128::from_be_bytes(prefix.bytes);
        truncated |= prefix.truncated;
        entries.push(Entry { prefix: ((whole >> 64) as u64, whole as u64), number });
    }
    let unsettled = if truncated { directions } else { &[] };
    let order = |a: &Entry, b: &Entry| {
        let by_rows = || compare(rows.get(a.number), rows.get(b.number), unsettled);
        a.prefix.cmp(&b.prefix).then_with(by_rows).then(a.number.cmp(&b.number))
    };
    sort_in_runs(&mut entries, &order, interrupt)?;
    Ok(entries.into_iter().map(|entry| entry.number).collect())
}

pub(crate) fn compare<'v>(a: impl IntoIterator<Item = &'v Value>, b: &[Value], directions: &[Direction]) -> Ordering {
    let mut orders = directions.iter().zip(a.into_iter().zip(b)).map(|(direction, (a, b))| direction.compare(a, b));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

fn sort_in_runs(entries: &mut [Entry], order: &impl Fn(&Entry, &Entry) -> Ordering, stop: &Interrupt) -> Result<()> {
    if entries.len() <= RUN {
        entries.sort_unstable_by(order);
        return Ok(());
    }
    let (low, _, high) = entries.select_nth_unstable_by(entries.len() / 2, order);
    for half in [low, high] {
        stop.check()?;
        sort_in_runs(half, order, stop)?;
    }
    Ok(())
}

impl Prefix {
    fn of(row: &[Value], directions: &[Direction]) -> Prefix {
        let mut prefix = Prefix::default();
        for (value, direction) in row.iter().zip(directions) {
            prefix.mask = 0;
            if direction.descending != direction.nulls_first {
                // The key form has nulls after all else, which this direction does not want.
                prefix.extend([u8::from(value.is_null() != direction.nulls_first)]);
            }
            prefix.mask = if direction.descending { 0xFF } else { 0 };
            key::encode(value, &mut prefix);
            if prefix.truncated {
                break;
            }
        }
        prefix
    }
}

impl Extend<u8> for Prefix {
    fn extend<I: IntoIterator<Item = u8>>(&mut self, bytes: I) {
        for byte in bytes {
            let Some(place) = self.bytes.get_mut(self.len) else {
                self.truncated = true;
                return;
            };
            *place = byte ^ self.mask;
            self.len += 1;
        }
    }
}

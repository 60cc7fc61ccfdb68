//! Learns how little a row may read and compare, and still find nearly all the matches that the widest search does.

use crate::candidates::{Blocking, Finder};
use crate::host::in_pieces;
use crate::probe::Probe;
use crate::store::{RecordId, Store};
use crate::{Host, Stopped};

/// One pair in so many may be lost. Most of those are still clustered, through a third row.
const LOST_ONE_IN: usize = 200;

/// Fewer matches do not show how faint the faintest are, and more only take time.
const FEWEST_MATCHES: usize = 2 * LOST_ONE_IN;
const MOST_MATCHES: usize = 5000;

/// A comparison takes as long as reading so many holders.
const READS_PER_COMPARISON: f64 = 250.0;

/// In bits. The sample's faintest may not be the table's.
const MARGIN: f32 = 0.5;

/// `matches` come grouped by their first record.
pub fn cheapest(
    store: &Store,
    matches: &[(RecordId, RecordId)],
    end: RecordId,
    host: &dyn Host,
) -> Result<Blocking, Stopped> {
    let mut best = (f64::MAX, Blocking::WIDEST);
    if matches.len() < FEWEST_MATCHES {
        return Ok(best.1);
    }
    let rows = Vec::from_iter(matches.chunk_by(|a, b| a.0 == b.0).step_by(matches.len().div_ceil(MOST_MATCHES)));
    for most_read in [1, 3, 6, 12].map(|parts| Blocking::WIDEST.most_read / parts) {
        let pieces = in_pieces(host, rows.len(), 256, |piece| {
            let (mut finder, mut probe) = (Finder::default(), Probe::default());
            let (mut of_matches, mut of_all) = (Vec::new(), Vec::new());
            for pairs in &rows[piece] {
                probe.load(store, pairs[0].0);
                let found = finder.find(store, &probe, end, Blocking { most_read, ..Blocking::WIDEST }, 100);
                let promise = |record| found.iter().find(|it| it.record == record).map_or(f32::MIN, |it| it.promise);
                of_matches.extend(pairs.iter().map(|(_, other)| promise(*other)));
                of_all.extend(found.iter().map(|candidate| candidate.promise));
            }
            Ok((of_matches, of_all))
        })?;
        let mut promises = Vec::from_iter(pieces.iter().flat_map(|(of_matches, _)| of_matches.iter().copied()));
        promises.sort_by(f32::total_cmp);
        let faintest = promises[promises.len() / LOST_ONE_IN];
        if faintest == f32::MIN {
            break;
        }
        let least_promise = (faintest - MARGIN).max(Blocking::WIDEST.least_promise);
        let compared = pieces.iter().flat_map(|(_, of_all)| of_all).filter(|it| **it >= least_promise).count();
        let cost = most_read as f64 + READS_PER_COMPARISON * compared as f64 / rows.len() as f64;
        if cost < best.0 {
            best = (cost, Blocking { most_read, least_promise });
        }
    }
    Ok(best.1)
}

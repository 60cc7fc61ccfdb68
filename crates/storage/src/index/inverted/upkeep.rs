//! Merging segments, which keeps them few and drops their dead documents.
//!
//! Segments are in *tiers* by their number of live documents, each tier eight times the one before, and eight of one
//! tier are merged into one of the next. The new segment is made with no latch held. What has been shown or has died
//! meanwhile is carried over when it takes their place.

use std::sync::Arc;

use weir_postings::{MOST_DOCUMENTS, Segment};

use super::{Inverted, State, show};
use crate::rows::Rows;
use crate::timeline::Timeline;

const FAN_IN: usize = 8;
/// Tiers below this merge in a millisecond or two, so whoever adds to them does it.
const QUICK_TIERS: u32 = 2;
/// With so many in a tier, maintenance has fallen behind and writers help.
const OVERDUE: usize = 3 * FAN_IN;
/// A segment is written again once this share of it is dead.
const DEAD_SHARE: usize = 4;
const LARGEST_MERGED: usize = 256 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effort {
    Pressing,
    Due,
    /// No dead document is left.
    Thorough,
}

impl Inverted {
    /// One round of maintenance, or with `is_thorough` all that there is to do.
    pub fn tidy(&self, rows: &Rows, timeline: &Arc<Timeline>, is_thorough: bool, goes_on: impl Fn() -> bool) {
        if !self.state.lock().doubts.is_empty() {
            let readable = timeline.snapshot(Default::default(), None);
            let mut state = self.state.lock();
            self.settle(&mut state, rows, readable.position());
            state.doubts.forget(timeline.horizon().oldest());
            state.charge();
        }
        let mut state = self.state.lock();
        if !state.open_dead.is_empty() {
            self.seal(&mut state);
            state.charge();
        }
        drop(state);
        while goes_on() && self.merge(if is_thorough { Effort::Thorough } else { Effort::Due }) {}
    }

    pub(super) fn merge_pressing(&self) {
        while self.merge(Effort::Pressing) {}
    }

    /// Says whether there was anything to merge.
    fn merge(&self, effort: Effort) -> bool {
        let mut state = self.state.lock();
        let chosen = state.choose(effort);
        if chosen.is_empty() {
            return false;
        }
        let claim = |part: usize| {
            state.wear[part].is_merging = true;
            let live = state.wear[part].dead.iter().enumerate().filter(|(_, is_dead)| !**is_dead);
            (state.view.parts[part].0.clone(), live.map(|(document, _)| document as u16).collect())
        };
        let sources: Vec<(Arc<Segment>, Vec<u16>)> = chosen.into_iter().map(claim).collect();
        drop(state);

        let merged = Segment::merged(&Vec::from_iter(sources.iter().map(|(segment, kept)| (&**segment, &kept[..]))));

        let mut state = self.state.lock();
        let mut fates = Vec::with_capacity(merged.labels().len());
        for (segment, kept) in &sources {
            let part = state.view.parts.iter().position(|(other, _)| Arc::ptr_eq(other, segment));
            let part = part.expect("only its own merge removes a segment");
            let (shown, wear) = (state.view.parts.remove(part).1, state.wear.remove(part));
            fates.extend(kept.iter().map(|document| (shown.has(*document), wear.dead[usize::from(*document)])));
        }
        if !fates.is_empty() {
            let part = state.push(merged);
            for (document, (is_shown, is_dead)) in fates.into_iter().enumerate() {
                match is_dead {
                    true => state.kill((Some(part), document as u16)),
                    false => show(&mut state.view, part, document as u16, is_shown),
                }
            }
        }
        state.charge();
        true
    }
}

impl State {
    fn choose(&self, effort: Effort) -> Vec<usize> {
        let mut free: Vec<usize> = (0..self.wear.len()).filter(|part| !self.wear[*part].is_merging).collect();
        free.sort_by_key(|part| self.wear[*part].live);
        let tier = |part: &usize| self.wear[*part].live.max(1).ilog(FAN_IN);
        for peers in free.chunk_by(|a, b| tier(a) == tier(b)) {
            let is_quick = tier(&peers[0]) < QUICK_TIERS;
            let (mut documents, mut bytes) = (0, 0);
            let fits = |part: &usize| {
                documents += self.wear[*part].live;
                bytes += self.view.parts[*part].0.bytes();
                documents <= MOST_DOCUMENTS && bytes <= LARGEST_MERGED
            };
            let chosen: Vec<usize> = peers.iter().copied().take_while(fits).collect();
            if chosen.len() > 1 && peers.len() >= if effort == Effort::Pressing && !is_quick { OVERDUE } else { FAN_IN }
            {
                return chosen;
            }
        }
        let is_worn = |part: &usize| {
            let (all, live) = (self.wear[*part].dead.len(), self.wear[*part].live);
            match effort {
                Effort::Pressing => live == 0,
                Effort::Due => (all - live) * DEAD_SHARE >= all,
                Effort::Thorough => live < all,
            }
        };
        free.into_iter().find(is_worn).into_iter().collect()
    }
}

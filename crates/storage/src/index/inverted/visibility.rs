//! Which documents a snapshot sees.
//!
//! Each segment has one shared mask, which is right as of some commit. Beside it the index keeps its *doubts*: the rows
//! that writers have touched. To *examine* a row is to fetch the version that a snapshot sees, and to show the document
//! with that fingerprint and no other. So the table alone decides what is visible, and a doubt too many does no harm.
//!
//! | a writer that | its rows are examined |
//! |---|---|
//! | has committed within the reader's snapshot | once, in the shared masks. It is then *settled* |
//! | is settled, but later than the snapshot | in the reader's own copy of the masks |
//! | is the reader's own transaction | likewise |
//! | is any other | not at all: the masks do not show its writes yet |
//!
//! A reader with a recent snapshot and no writes of its own therefore pays only for the commits since the last reader.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;
use weir_postings::View;

use super::{Inverted, State, show};
use crate::rows::{Rows, Writer};
use crate::timeline::Sight;
use crate::{Position, RowId};

#[derive(Clone, Copy)]
pub(super) enum Written {
    /// Each of the rows is new, and has a document.
    Inserted,
    Changed,
}

#[derive(Default)]
pub(super) struct Doubts {
    /// By the writer's address, since the steps of a live view share an id.
    waiting: HashMap<usize, (Arc<Writer>, Touched)>,
    waiting_ranges: usize,
    /// Ascending by position, and kept while a snapshot from before that lasts.
    settled: VecDeque<(Position, Range<u64>)>,
}

/// Ranges of row ids, for each kind of [`Written`].
#[derive(Default)]
struct Touched([Vec<Range<u64>>; 2]);

impl Doubts {
    pub fn note(&mut self, writer: &Arc<Writer>, how: Written, ids: Range<u64>) {
        let entry = self.waiting.entry(Arc::as_ptr(writer).addr());
        let ranges = &mut entry.or_insert_with(|| (writer.clone(), Touched::default())).1.0[how as usize];
        match ranges.last_mut() {
            Some(last) if (last.start..=last.end).contains(&ids.start) => last.end = last.end.max(ids.end),
            _ => {
                ranges.push(ids);
                self.waiting_ranges += 1;
            }
        }
    }

    /// Says that the masks show a change to these rows which snapshots before `position` do not see.
    pub fn note_settled(&mut self, position: Position, ids: Range<u64>) {
        let last = self.settled.back().map_or(position, |(last, _)| *last);
        self.settled.push_back((position.max(last), ids));
    }

    /// Nobody reads before `oldest` any more.
    pub fn forget(&mut self, oldest: Position) {
        self.settled.drain(..self.settled.partition_point(|(position, _)| *position <= oldest));
        self.settled.shrink_to(4 * self.settled.len());
        self.waiting.shrink_to(4 * self.waiting.len());
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.settled.is_empty()
    }

    pub fn bytes(&self) -> usize {
        let ranges = (self.waiting_ranges + self.settled.capacity()) * size_of::<(Position, Range<u64>)>();
        ranges + self.waiting.capacity() * size_of::<(usize, Arc<Writer>, Touched)>()
    }

    /// Takes out the writers that have committed by `position`, and those that have rolled back.
    fn take_through(&mut self, position: Position) -> Touched {
        // A writer commits before it ends, so this is asked in the other order.
        let is_over = |writer: &Writer| {
            let has_ended = !writer.is_open();
            writer.position() <= position || (has_ended && writer.position() == Position::PENDING)
        };
        let mut over: Vec<_> = self.waiting.extract_if(|_, (writer, _)| is_over(writer)).map(|(_, it)| it).collect();
        over.sort_by_key(|(writer, _)| writer.position());
        let mut all = Touched::default();
        for (writer, touched) in over {
            self.waiting_ranges -= touched.0.iter().map(Vec::len).sum::<usize>();
            if writer.position() != Position::PENDING {
                touched.0.iter().flatten().for_each(|ids| self.note_settled(writer.position(), ids.clone()));
                all.extend(&touched);
            }
        }
        all
    }

    /// The rows for which the masks may be wrong for `sight`, once all that it sees of others is settled.
    fn private(&self, sight: Sight) -> Touched {
        let mut all = Touched::default();
        let later = self.settled.iter().rev().take_while(|(position, _)| *position > sight.position);
        all.0[Written::Changed as usize].extend(later.map(|(_, ids)| ids.clone()));
        if let Some((own, _)) = sight.own {
            for (writer, touched) in self.waiting.values() {
                if writer.id == own {
                    all.extend(touched);
                } else if writer.position() != Position::PENDING {
                    // Its own version of a row may have its text from a commit that it does not see.
                    all.0[Written::Changed as usize].extend(touched.0.iter().flatten().cloned());
                }
            }
        }
        all
    }
}

impl Touched {
    fn extend(&mut self, other: &Touched) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| own.extend_from_slice(other));
    }

    fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }
}

impl Inverted {
    /// The documents that `sight` sees.
    pub(super) fn view(&self, rows: &Rows, sight: Sight) -> View {
        let mut state = self.state.lock();
        let before = state.wear.len();
        self.settle(&mut state, rows, sight.position);
        let private = state.doubts.private(sight);
        if !private.is_empty() {
            self.seal(&mut state);
            state.charge();
        }
        let (mut view, has_sealed) = (state.view.clone(), state.wear.len() > before);
        drop(state);
        // A dead document may be shown here in place of a live one that is just like it.
        self.examine(&mut view, private, rows, sight, |_, _| true);
        if has_sealed {
            self.merge_pressing();
        }
        view
    }

    /// Brings the shared masks up to `position`, which the caller keeps registered.
    pub(super) fn settle(&self, state: &mut State, rows: &Rows, position: Position) {
        if state.doubts.waiting.is_empty() {
            return;
        }
        let touched = state.doubts.take_through(position);
        if !touched.is_empty() {
            self.seal(state);
            let State { view, wear, .. } = state;
            self.examine(view, touched, rows, Sight::at(position), |part, at| !wear[part].dead[usize::from(at)]);
        }
        state.charge();
    }

    /// A new row that has one document needs no fingerprint. If it has been changed since, its turn comes again.
    fn examine(
        &self,
        view: &mut View,
        touched: Touched,
        rows: &Rows,
        sight: Sight,
        may_show: impl Fn(usize, u16) -> bool,
    ) {
        let mut documents = Vec::new();
        for (ranges, how) in touched.0.into_iter().zip([Written::Inserted, Written::Changed]) {
            for ids in joined(ranges) {
                documents.clear();
                for (part, (segment, _)) in view.parts.iter().enumerate() {
                    let own = segment.with_ids(ids.clone()).iter().filter(|at| may_show(part, **at));
                    documents.extend(own.map(|at| (segment.labels()[usize::from(*at)], part, *at)));
                }
                documents.sort_by_key(|(label, ..)| label.id);
                for of_row in documents.chunk_by(|a, b| a.0.id == b.0.id) {
                    let seen = rows.fetch(RowId(of_row[0].0.id), sight).and_then(|record| match (how, of_row) {
                        (Written::Inserted, [_]) => Some(0),
                        _ => {
                            let version = self.fingerprint(&record);
                            of_row.iter().position(|(label, ..)| label.version == version)
                        }
                    });
                    for (place, (_, part, document)) in of_row.iter().enumerate() {
                        show(view, *part, *document, seen == Some(place));
                    }
                }
            }
        }
    }
}

/// The same ids, each once.
fn joined(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_unstable_by_key(|ids| ids.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        kept.end = if touches { kept.end.max(next.end) } else { kept.end };
        touches
    });
    ranges
}

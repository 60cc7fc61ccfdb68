//! Segments for many rows at once: for a new index, a bulk load, or rows that compaction moves.
//!
//! The rows are cut into even pieces, and each thread makes whole segments of its own, so nothing is merged afterwards.

use std::sync::Arc;
use std::thread;

use weir_postings::{Builder, Keys, Label, MOST_DOCUMENTS, Segment, View};
use weir_types::{Interrupt, Reservation, Result};

use super::visibility::Written;
use super::{Inverted, show};
use crate::recovery::in_parallel;
use crate::rows::{Base, Charge, Rows, Writer, group_bytes};
use crate::timeline::Sight;
use crate::{Position, Record, RowId};

/// Fewer rows are not worth a thread.
const FEWEST_SHARED: usize = 2048;

/// A version, and whether an error in its keys counts. One in a row that has been changed or deleted does not.
type Source = (Record, bool);

impl Inverted {
    /// Indexes every version, since older snapshots may use the index too. The caller keeps other writers and merges
    /// out.
    pub fn fill(&self, rows: &Rows, charge: Charge, interrupt: &Interrupt) -> Result<()> {
        let (groups, mut sources) = (rows.groups(), Vec::new());
        let mut memory = rows.shape.budget.reservation();
        for group in groups.iter() {
            group.state.read().each_version(|record, is_newest| {
                sources.push((record.clone(), is_newest));
                Ok(())
            })?;
            reserve(&mut memory, sources.capacity() * size_of::<Source>(), charge)?;
        }
        sources.sort_by_key(|(record, is_newest)| (record.id(), !is_newest));
        let segments = self.segments(&sources, rows, charge, interrupt)?;

        let mut state = self.state.lock();
        for (segment, _memory) in segments {
            let part = state.push(segment);
            self.show_bases(&mut state.view, part, rows);
        }
        for group in groups.iter() {
            let (ids, group) = (RowId::of_group(group.number), group.state.read());
            if let Some(load) = group.base().and_then(|base| base.stamp()) {
                match load.is_seen(Sight::LATEST) {
                    true => state.doubts.note_settled(load.position(), ids.clone()),
                    false => state.doubts.note(&load.writer, Written::Changed, ids.clone()),
                }
            }
            group.past_positions().for_each(|past| state.doubts.note_settled(past.next(), ids.clone()));
            group.each_stamp(|id, stamp| state.doubts.note(&stamp.writer, Written::Changed, id.0..id.0 + 1));
        }
        state.charge();
        Ok(())
    }

    /// Adds the rows of a base that `writer` loads. With no writer they are being moved, and show once
    /// [`Inverted::note_move`] says so.
    pub fn add_base(
        &self,
        rows: &Rows,
        (group, base): (u32, &Arc<Base>),
        writer: Option<&Arc<Writer>>,
        interrupt: &Interrupt,
    ) -> Result<()> {
        let sources: Vec<_> = (0..base.len()).map(|row| (Record::of_base(group, base, row), true)).collect();
        let segments = self.segments(&sources, rows, Charge::Forced, interrupt)?;
        let mut state = self.state.lock();
        for (segment, _memory) in segments {
            if let Some(writer) = writer {
                segment.labels().iter().for_each(|it| state.doubts.note(writer, Written::Inserted, it.id..it.id + 1));
            }
            state.push(segment);
        }
        state.charge();
        drop(state);
        self.merge_pressing();
        Ok(())
    }

    /// Hears that these groups have come or gone, for every snapshot at once.
    pub fn note_move(&self, groups: impl Iterator<Item = u32>) {
        let writer = Writer::of_step(Position::default());
        groups.for_each(|group| self.note_change(RowId::of_group(group), &writer));
    }

    /// Shows the documents of the rows as committed bases have them. All else is left to the doubts.
    fn show_bases(&self, view: &mut View, part: usize, rows: &Rows) {
        let (segment, mut first) = (view.parts[part].0.clone(), 0);
        for labels in segment.labels().chunk_by(|a, b| RowId(a.id).group() == RowId(b.id).group()) {
            let documents = labels.iter().zip(first..);
            first += labels.len();
            rows.with_group(RowId(labels[0].id).group(), |group| {
                let group = group.state.read();
                if group.base().is_none_or(|base| base.stamp().is_some_and(|load| !load.is_seen(Sight::LATEST))) {
                    return;
                }
                for (label, document) in documents {
                    let slot = RowId(label.id).slot();
                    let is_in_base = || group.in_base(slot).is_some_and(|it| self.fingerprint(&it) == label.version);
                    show(view, part, document as u16, group.is_only_in_base(slot) || is_in_base());
                }
            });
        }
    }

    /// The versions of a row follow one another in `sources`.
    fn segments(
        &self,
        sources: &[Source],
        rows: &Rows,
        charge: Charge,
        interrupt: &Interrupt,
    ) -> Result<Vec<(Segment, Reservation)>> {
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let pieces = sources.len().div_ceil(MOST_DOCUMENTS).next_multiple_of(threads).max(1);
        let (size, mut rest, mut pieces) = (sources.len().div_ceil(pieces).max(FEWEST_SHARED), sources, Vec::new());
        while let Some((last, _)) = rest[..size.min(rest.len())].last() {
            let more = rest.iter().skip(size).take_while(|(record, _)| record.id() == last.id()).count();
            pieces.extend(rest.split_off(..size.min(rest.len()) + more));
        }
        let budget = &rows.shape.budget;
        // All threads together then take about a quarter of a small budget.
        let most_bytes = (2 * group_bytes(budget)).min(budget.limit() / 8 / threads).max(1 << 18);
        let built = in_parallel(&pieces, |piece| {
            let (mut done, mut builder, mut keys) = (Vec::new(), Builder::default(), Keys::default());
            let (mut memory, mut of_row) = (budget.reservation(), Vec::<Label>::new());
            for (at, (record, is_newest)) in piece.iter().enumerate() {
                interrupt.check()?;
                match self.read(record, &mut keys) {
                    // Versions that differ only in other columns are one document.
                    Ok(Some(label)) if !of_row.contains(&label) => {
                        of_row.retain(|other| other.id == label.id);
                        of_row.push(label);
                        builder.add(label, &keys);
                    }
                    Err(error) if *is_newest => return Err(error),
                    Ok(_) | Err(_) => {}
                }
                let bytes = builder.bytes();
                reserve(&mut memory, 2 * bytes + keys.bytes(), charge)?;
                let is_full = bytes >= most_bytes || builder.labels().len() == MOST_DOCUMENTS;
                if (is_full || at + 1 == piece.len()) && !builder.labels().is_empty() {
                    let segment = self.finish(std::mem::take(&mut builder));
                    memory.resize(segment.bytes());
                    done.push((segment, std::mem::replace(&mut memory, budget.reservation())));
                }
            }
            Ok(done)
        })?;
        Ok(built.into_iter().flatten().collect())
    }
}

fn reserve(memory: &mut Reservation, bytes: usize, charge: Charge) -> Result<()> {
    match charge {
        Charge::Refusable(purpose) => memory.grow_for(bytes.saturating_sub(memory.bytes()), purpose)?,
        Charge::Forced => memory.resize(bytes),
    }
    Ok(())
}

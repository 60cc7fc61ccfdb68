//! A cursor over what a step has changed in one input, read from the rows' versions as it goes.

use std::collections::VecDeque;
use std::sync::Arc;

use weir_types::Result;

use super::Delivery;
use crate::rows::{Rows, Write};
use crate::timeline::Sight;
use crate::{Position, Record, RowId, Scan};

/// An insertion has no old row, and a deletion no new one.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    pub old: Option<&'a Record>,
    pub new: Option<&'a Record>,
}

#[derive(Default)]
pub struct Changes {
    sources: VecDeque<Source>,
    old: Option<Record>,
    new: Option<Record>,
}

enum Source {
    Added(Scan),
    Removed(Scan),
    /// Rows, each read at its position, and first at `before` if they may have been there.
    Listed {
        rows: Arc<Rows>,
        before: Option<Position>,
        ids: VecDeque<(RowId, Position)>,
    },
    /// A loaded group, which becomes a scan when it is reached.
    Loaded(Arc<Rows>, u32, Position),
    /// A whole stream, which becomes a list when it is reached: rows lie in the order of writing, not of commits.
    Retained(Arc<Rows>, Position),
}

impl Changes {
    pub fn advance(&mut self) -> Result<Option<Change<'_>>> {
        while !self.sources.is_empty() && !self.step() {}
        Ok(self.sources.front().map(|source| match source {
            Source::Added(scan) => Change { old: None, new: scan.current() },
            Source::Removed(scan) => Change { old: scan.current(), new: None },
            _ => Change { old: self.old.as_ref(), new: self.new.as_ref() },
        }))
    }

    pub(crate) fn whole(rows: &Arc<Rows>, position: Position) -> Changes {
        let is_stream = rows.shape.is_stream();
        Changes::of([if is_stream {
            Source::Retained(rows.clone(), position)
        } else {
            Source::Added(scan(rows, position))
        }])
    }

    pub(super) fn between(before: Position, last: Position, deliveries: &[Delivery]) -> Changes {
        let (Some(first), Some(newest)) = (deliveries.first(), deliveries.last()) else { return Changes::default() };
        let rows = &newest.rows;
        if rows.shape.is_stream() {
            return Changes::appended(deliveries);
        }
        let original = first.replaced.as_ref().unwrap_or(&first.rows);
        if !original.is(rows) {
            return Changes::of([Source::Removed(scan(original, before)), Source::Added(scan(rows, last))]);
        }
        let (mut ids, mut loaded) = (Vec::new(), Vec::new());
        for write in deliveries.iter().flat_map(|delivery| delivery.writes.iter()) {
            match write {
                Write::Versions(..) => ids.extend(write.rows().map(|id| (id, last))),
                Write::Load(group) => loaded.push(*group),
                Write::Widen(_) => {}
            }
        }
        loaded.sort_unstable();
        ids.retain(|(id, _)| loaded.binary_search(&id.group()).is_err());
        ids.sort_unstable();
        ids.dedup();
        let listed = Source::Listed { rows: rows.clone(), before: Some(before), ids: ids.into() };
        Changes::of([listed].into_iter().chain(loaded.iter().map(|group| Source::Loaded(rows.clone(), *group, last))))
    }

    /// Each row is read at its own commit, since retention may have dropped it by the end of the step.
    fn appended(deliveries: &[Delivery]) -> Changes {
        let mut sources = Vec::new();
        for Delivery { position, rows, writes, .. } in deliveries {
            for write in writes.iter() {
                let written = write.rows().map(|id| (id, *position));
                match (write, sources.last_mut()) {
                    (Write::Widen(_), _) => {}
                    (Write::Load(group), _) => sources.push(Source::Loaded(rows.clone(), *group, *position)),
                    (_, Some(Source::Listed { rows: listed, ids, .. })) if Arc::ptr_eq(listed, rows) => {
                        ids.extend(written)
                    }
                    _ => sources.push(Source::Listed { rows: rows.clone(), before: None, ids: written.collect() }),
                }
            }
        }
        Changes::of(sources)
    }

    fn of(sources: impl IntoIterator<Item = Source>) -> Changes {
        Changes { sources: sources.into_iter().collect(), old: None, new: None }
    }

    /// Works on the first source, and says whether that has given a change.
    #[inline]
    fn step(&mut self) -> bool {
        let next = match &mut self.sources[0] {
            Source::Added(scan) | Source::Removed(scan) => {
                if scan.step() {
                    return true;
                }
                None
            }
            Source::Listed { rows, before, ids } => {
                if let Some((id, position)) = ids.pop_front() {
                    self.old = before.and_then(|before| rows.fetch(id, Sight::at(before)));
                    self.new = rows.fetch(id, Sight::at(position));
                    return self.old.is_some() || self.new.is_some();
                }
                None
            }
            Source::Loaded(rows, group, position) => {
                rows.with_group(*group, |group| Source::Added(group.part(Sight::at(*position)).scan()))
            }
            Source::Retained(rows, position) => Some(by_offset(rows, *position)),
        };
        match next {
            Some(next) => self.sources[0] = next,
            None => drop(self.sources.pop_front()),
        }
        false
    }
}

fn scan(rows: &Rows, position: Position) -> Scan {
    Scan::new(rows, Sight::at(position), None)
}

fn by_offset(rows: &Arc<Rows>, position: Position) -> Source {
    let (mut scan, mut order) = (scan(rows, position), Vec::new());
    while scan.step() {
        order.extend(scan.current().map(|row| (row.hidden(1).as_int().unwrap_or_default(), row.id())));
    }
    order.sort();
    Source::Listed { rows: rows.clone(), before: None, ids: order.into_iter().map(|(_, id)| (id, position)).collect() }
}

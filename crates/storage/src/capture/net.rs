//! The net effect of a transaction on one table, read from the rows' versions just before its commit.
//!
//! Each row that it has written is read twice: without its own writes, and with them all. It holds those rows' locks,
//! so neither reading can change. What a savepoint has undone has left no version.
//!
//! `TRUNCATE` and a rewrite give the table other rows, so they cut the transaction into **stretches**:
//!
//! | a stretch that ends in | has changed | and the next one starts from |
//! |---|---|---|
//! | the commit | the rows that were written | |
//! | `TRUNCATE` | every row that it started from | no rows |
//! | a rewrite | the rows that were written | the rows as they were loaded back |
//!
//! Rows get new ids in a rewrite, so a change before it and one after it are joined by the row's values.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use weir_types::{Interrupt, Result, Value};

use super::RowChange;
use crate::rows::{Rows, Write};
use crate::store::Changeset;
use crate::timeline::Sight;
use crate::{Record, Row, Scan, Table, TableId};

/// Something that a transaction has done to a table, besides writing its rows.
pub(crate) struct Turn {
    /// As it was before.
    pub table: Table,
    pub kind: TurnKind,
}

/// Each command is the first that comes after the turn.
#[derive(Clone, Copy)]
pub(crate) enum TurnKind {
    Emptied,
    Rewritten { command: u32 },
    Captured { stream: TableId, command: u32 },
}

pub(crate) struct Net {
    writer: u64,
    source: Table,
    stretches: Vec<Stretch>,
    has_rewrite: bool,
}

struct Stretch {
    rows: Arc<Rows>,
    /// Its first command.
    since: u32,
    /// `None` if it ends in `TRUNCATE`.
    writes: Option<Vec<Write>>,
}

type Visit<'a> = &'a mut dyn FnMut(RowChange) -> Result<()>;

impl Net {
    /// What `stream` is to get. If the transaction has made it, that is only what came afterwards.
    pub fn of(changes: &Changeset, source: Table, stream: TableId, has_removals: bool) -> Net {
        let writes = |table: &Table| {
            let touched = changes.touched.iter().find(|touched| touched.table.shares_rows(table));
            Some(touched.map(|touched| touched.writes.to_vec()).unwrap_or_default())
        };
        let (mut stretches, mut since, mut has_rewrite) = (Vec::new(), 0, false);
        for Turn { table, kind } in changes.turns.iter().filter(|turn| turn.table.id() == source.id()) {
            let rows = table.stored().clone();
            match *kind {
                TurnKind::Emptied => stretches.push(Stretch { rows, since: std::mem::take(&mut since), writes: None }),
                TurnKind::Rewritten { command } => {
                    stretches.push(Stretch { rows, since, writes: writes(table) });
                    (since, has_rewrite) = (command, true);
                }
                TurnKind::Captured { stream: made, command } if made == stream => {
                    (stretches, since, has_rewrite) = (Vec::new(), command, false);
                }
                TurnKind::Captured { .. } => {}
            }
        }
        stretches.push(Stretch { rows: source.stored().clone(), since, writes: writes(&source) });
        stretches.retain(|stretch| stretch.writes.is_some() || has_removals || has_rewrite);
        Net { writer: changes.writer.id, source, stretches, has_rewrite }
    }

    /// Visits the changes to the first `width` columns, in the order in which their rows were first written.
    pub fn for_each(&self, width: usize, interrupt: &Interrupt, visit: Visit<'_>) -> Result<()> {
        let each = |visit: Visit<'_>| self.stretches.iter().try_for_each(|it| self.read(it, width, interrupt, visit));
        if !self.has_rewrite {
            return each(visit);
        }
        let mut memory = self.source.stored().shape.budget.reservation();
        let (mut joined, mut by_outcome) = (Vec::<RowChange>::new(), HashMap::<Row, Vec<usize>>::new());
        let mut join = |(old, new): RowChange, places: &mut HashMap<Row, Vec<usize>>| {
            memory
                .grow(2 * size_of::<RowChange>() + old.iter().chain(&new).map(|row| row_bytes(row)).sum::<usize>())?;
            let place = old.as_ref().and_then(|old| places.get_mut(old)?.pop()).unwrap_or_else(|| {
                joined.push((old, None));
                joined.len() - 1
            });
            joined[place].1.clone_from(&new);
            Ok(new.map(|new| (new, place)))
        };
        for stretch in &self.stretches {
            let mut outcomes = Vec::new();
            self.read(stretch, width, interrupt, &mut |change| {
                join(change, &mut by_outcome).map(|outcome| outcomes.extend(outcome))
            })?;
            outcomes.into_iter().for_each(|(row, place)| by_outcome.entry(row).or_default().push(place));
        }
        joined.into_iter().try_for_each(visit)
    }

    fn read(&self, stretch: &Stretch, width: usize, interrupt: &Interrupt, visit: Visit<'_>) -> Result<()> {
        /// Rows between two looks at the interrupt.
        const ROWS_PER_CHECK: u32 = 4096;
        let sight = |command| Sight { own: Some((self.writer, command)), ..Sight::LATEST };
        let (rows, before, after) = (&stretch.rows, sight(stretch.since), sight(u32::MAX));
        let shape = &self.source.stored().shape;
        let values = |record: &Record| -> Row {
            (0..width).map(|at| if shape.is_dropped(at) { Value::Null } else { record.get(at) }).collect()
        };
        let mut count = 0u32;
        let mut show = |old: Option<&Record>, new: Option<&Record>| {
            count = count.wrapping_add(1);
            if count.is_multiple_of(ROWS_PER_CHECK) {
                interrupt.check()?;
            }
            if old.or(new).is_none() { Ok(()) } else { visit((old.map(values), new.map(values))) }
        };
        let Some(writes) = &stretch.writes else {
            let mut scan = Scan::new(rows, before, None);
            while let Some(old) = scan.advance()? {
                show(Some(old), None)?;
            }
            return Ok(());
        };
        let (mut seen, mut loaded) = (HashSet::new(), HashSet::new());
        for write in writes {
            if let Write::Load(number) = *write
                && let Some((earlier, part)) = rows.with_group(number, |group| (group.part(before), group.part(after)))
                && earlier.rows() == 0
            {
                loaded.insert(number);
                let mut scan = part.scan();
                while let Some(new) = scan.advance()? {
                    show(None, Some(new))?;
                }
            }
            for id in write.rows().filter(|id| !loaded.contains(&id.group())) {
                if writes.len() == 1 || seen.insert(id) {
                    show(rows.fetch(id, before).as_ref(), rows.fetch(id, after).as_ref())?;
                }
            }
        }
        Ok(())
    }
}

pub(super) fn row_bytes(row: &[Value]) -> usize {
    size_of_val(row) + row.iter().map(Value::heap_size).sum::<usize>()
}

//! What becomes of each row of a load: it is stored, it is set aside, or it fails the load and is named.

use std::collections::VecDeque;
use std::sync::Arc;

use weir_plan::{ObjectId, Table};
use weir_storage::{FEWEST_LOADED, Loadable, WriteError};
use weir_types::arrow::ColumnReader;
use weir_types::{Error, Result, SqlState, Value, error};

use crate::Host;
use crate::constraint::{Rejects, csv, wording};

/// Where the rows of a batch are from.
pub trait Provenance {
    fn origin(&self) -> &str;

    /// With the origin.
    fn place(&self, row: usize) -> String;

    /// As it was written.
    fn raw(&self, row: usize) -> String;
}

#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    /// Whether a row that breaks a constraint is set aside, as one is that an expectation rejects.
    pub rejects_faults: bool,
    pub most_rejects: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub struct Loaded {
    pub loaded: u64,
    pub rejected: u64,
}

pub(super) struct Ledger {
    pub table: Arc<Table>,
    pub stored: weir_storage::Table,
    pub counts: Loaded,
    pub skips_duplicates: bool,
    tolerance: Tolerance,
    rejects: Rejects,
    /// For a table that may refuse a key: the batches on their way to it, each with its rows that are.
    under_way: VecDeque<(Arc<dyn Provenance>, VecDeque<u32>)>,
}

/// A row of a batch.
type Place<'a> = (Option<&'a Arc<dyn Provenance>>, usize);

impl Ledger {
    pub fn new(table: Arc<Table>, stored: weir_storage::Table, tolerance: Tolerance, rejects: ObjectId) -> Ledger {
        let (counts, rejects) = (Loaded::default(), Rejects::new(rejects));
        Ledger { table, stored, counts, skips_duplicates: false, tolerance, rejects, under_way: VecDeque::new() }
    }

    /// These rows of a batch are the next to be stored.
    pub fn expect(&mut self, from: Option<Arc<dyn Provenance>>, rows: Vec<u32>) {
        self.under_way.extend(from.filter(|_| !self.table.indexes.is_empty()).map(|from| (from, rows.into())));
    }

    pub fn store(&mut self, columns: Vec<Loadable>, host: &mut dyn Host) -> Result<()> {
        let rows = columns.first().map_or(0, |column| column.array().len());
        let reader = |(column, ty): (&Loadable, &_)| ColumnReader::new(column.array(), *ty);
        let readers = columns.iter().zip(self.stored.types()).map(reader).collect::<Result<Vec<_>>>()?;
        // A group that fails leaves nothing behind, so its rows can be tried one by one.
        if rows >= FEWEST_LOADED || self.under_way.is_empty() {
            match host.transaction().load(&self.stored, columns) {
                Ok(()) => {
                    self.pass(rows);
                    self.counts.loaded += rows as u64;
                    return Ok(());
                }
                Err(WriteError::Duplicate(_)) if !self.under_way.is_empty() => {}
                Err(failure) => return Err(wording::failed_write(failure, &self.table, host.context())),
            }
        }
        for row in 0..rows {
            host.context().interrupt().check()?;
            let values = || readers.iter().map(|reader| reader.get(row));
            let Err(failure) = host.transaction().insert(&self.stored, values().collect()) else {
                self.counts.loaded += 1;
                self.pass(1);
                continue;
            };
            let (fault, (from, row)) =
                (wording::failed_write(failure, &self.table, host.context()), self.pass(1).unzip());
            self.fault((from.as_ref(), row.unwrap_or_default()), fault, || values().collect(), host)?;
        }
        Ok(())
    }

    /// An error from within a function has a context. It may have done half of something, and so fails the load.
    pub fn fault(
        &mut self,
        place: Place<'_>,
        mut fault: Error,
        row: impl FnOnce() -> Vec<Value>,
        host: &mut dyn Host,
    ) -> Result<()> {
        let is_expected = |name: &String| self.table.expected.iter().any(|expectation| expectation.name == *name);
        let is_of_row = matches!(&fault.code.as_str()[..2], "22" | "23" | "54")
            && fault.context.is_none()
            && !fault.constraint.as_ref().is_some_and(is_expected);
        if is_of_row && self.skips_duplicates && fault.code == SqlState::UNIQUE_VIOLATION {
            return Ok(());
        }
        if is_of_row && self.tolerance.rejects_faults {
            return self.set_aside(place, &reason(&fault), row, host);
        }
        if is_of_row && place.0.is_some() {
            fault.hint.get_or_insert_with(|| "With on_error = 'reject', such rows go to sys.rejects.".to_owned());
        }
        Err(placed(fault, place))
    }

    pub fn set_aside(
        &mut self,
        (from, at): Place<'_>,
        reason: &str,
        row: impl FnOnce() -> Vec<Value>,
        host: &mut dyn Host,
    ) -> Result<()> {
        let Some(from) = from else {
            let row = row();
            let raw = csv(self.table.visible_columns().map(|(position, _)| &row[position]), host.context().locale());
            return self.reject(None, reason, raw, host);
        };
        self.reject(Some((from.origin(), from.place(at))), reason, from.raw(at), host)
    }

    pub fn reject(
        &mut self,
        origin: Option<(&str, String)>,
        reason: &str,
        raw: String,
        host: &mut dyn Host,
    ) -> Result<()> {
        self.counts.rejected += 1;
        if let Some(most) = self.tolerance.most_rejects.filter(|most| self.counts.rejected > *most) {
            let place = origin.map(|(_, place)| format!(" at {place}")).unwrap_or_default();
            return Err(error!(DATA_EXCEPTION, "more rows are rejected than max_rejects = {most} allows")
                .with_detail(format!("The one too many is{place}: {reason}")));
        }
        self.rejects.add(&self.table, origin, (reason, raw), host)
    }

    /// Forgets where so many rows are from. Gives the last of them.
    fn pass(&mut self, mut rows: usize) -> Option<(Arc<dyn Provenance>, usize)> {
        while let Some((from, left)) = self.under_way.front_mut() {
            let count = rows.min(left.len());
            let last = left.drain(..count).next_back().map(|row| (from.clone(), row as usize));
            rows -= count;
            self.under_way.pop_front_if(|(_, left)| left.is_empty());
            if rows == 0 {
                return last;
            }
        }
        None
    }
}

/// Puts the row's place before the message.
pub(super) fn placed(mut error: Error, (from, row): Place<'_>) -> Error {
    if let Some(from) = from.filter(|_| !matches!(&error.code.as_str()[..2], "53" | "57")) {
        error.message = format!("{}: {}", from.place(row), error.message);
    }
    error
}

/// A key's values are in the detail. The row itself is stored beside the reason.
pub(super) fn reason(fault: &Error) -> String {
    match fault.detail.as_deref().filter(|detail| detail.starts_with("Key")) {
        Some(detail) => format!("{}: {detail}", fault.message),
        None => fault.message.clone(),
    }
}

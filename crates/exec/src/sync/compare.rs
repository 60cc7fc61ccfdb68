//! Compares some rows of the source with those of the target that have their keys.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use weir_functions::{cast, cast_is_noop};
use weir_storage::{Row, RowId};
use weir_types::arrow::{ColumnBuilder, ColumnReader, data_type, is_opaque};
use weir_types::{Error, Locale, Result, Type, Value};

use super::current::{Current, Run};
use super::{SyncedColumn, Synchronization};
use crate::Columns;
use crate::groups::{bytes, picked, whole};

pub(super) struct Compared {
    /// For each row, the number of the target's row with its key.
    pub matches: Vec<Option<u32>>,
    pub changes: Changes,
    /// How many slices of the target those are in.
    pub runs: usize,
}

#[derive(Default)]
pub(super) struct Changes {
    /// The rows to add, in the source's order and the target's types.
    pub new: Vec<ArrayRef>,
    /// For each of those, the version that it follows, as that is once it has been closed.
    pub old: Vec<Option<(RowId, Row)>>,
    /// Rows of the target, as they are to be.
    pub overwritten: Vec<(RowId, Row)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Difference {
    None,
    Untracked,
    Tracked,
}

pub(super) fn chunk(
    sync: &Synchronization,
    current: &Current,
    pieces: &[Columns],
    locale: &Locale,
) -> Result<Compared> {
    let converted = |(at, column): (usize, &SyncedColumn)| convert(whole(pieces, at, column.ty)?, column, sync, locale);
    let source = sync.columns.iter().enumerate().map(converted).collect::<Result<Vec<_>>>()?;
    let matches = current.find(&sync.key_readers(&source)?, pieces.iter().map(|piece| piece.rows).sum());
    // In the target's order, so that each of its slices is read once.
    let mut pairs = Vec::from_iter(matches.iter().zip(0u32..).filter_map(|(number, row)| Some(((*number)?, row))));
    pairs.sort_unstable();
    pairs.dedup_by_key(|(number, _)| *number);
    let mut added = Vec::from_iter((0u32..).zip(&matches).filter(|(_, it)| it.is_none()).map(|(row, _)| (row, None)));
    let (mut changes, mut left, mut runs) = (Changes::default(), &pairs[..], 0);
    while let Some((first, _)) = left.first() {
        let (run, numbers) = current.run_of(*first);
        runs += 1;
        let own;
        (own, left) = left.split_at(left.partition_point(|(number, _)| *number < numbers.end));
        let (held, rows): (Vec<_>, Vec<_>) =
            own.iter().map(|(number, row)| ((number - numbers.start) as usize, *row)).unzip();
        for (at, difference, row) in differing(sync, (run, &held), (&source, &rows))? {
            match difference {
                Difference::Tracked => added.push((rows[at], Some((run.ids[held[at]], row)))),
                _ => changes.overwritten.push((run.ids[held[at]], row)),
            }
        }
    }
    added.sort_unstable_by_key(|(row, _)| *row);
    let rows: Vec<u32>;
    (rows, changes.old) = added.into_iter().unzip();
    let is_few = 2 * rows.len() < matches.len();
    let own = |array: &ArrayRef| picked(array, &rows).map(|array| if is_few { detached(array) } else { array });
    changes.new = source.iter().map(own).collect::<Result<_>>()?;
    Ok(Compared { matches, changes, runs })
}

impl Changes {
    pub fn bytes(&self) -> usize {
        let rows = self.old.iter().flatten().chain(&self.overwritten).flat_map(|(_, row)| row.iter());
        self.new.iter().map(bytes).chain(rows.map(|value| size_of::<Value>() + value.heap_size())).sum()
    }
}

impl Synchronization {
    /// `source` is in the target's types.
    pub(super) fn key_readers(&self, source: &[ArrayRef]) -> Result<Vec<ColumnReader>> {
        let ty = |at: usize| self.table.columns[self.columns[at].position].ty;
        self.key.iter().map(|at| ColumnReader::new(&source[*at], ty(*at))).collect()
    }
}

/// Takes the `held` rows of a run and as many `rows` of the source. Gives those that differ, each by its place among
/// them and with what the target's row becomes.
fn differing(
    sync: &Synchronization,
    (run, held): (&Run, &[usize]),
    (source, rows): (&[ArrayRef], &[u32]),
) -> Result<Vec<(usize, Difference, Row)>> {
    let (table, picks) = (&*sync.table, Vec::from_iter(held.iter().map(|row| run.rows[*row])));
    let (mut differences, mut compared) = (vec![Difference::None; held.len()], vec![None; table.width()]);
    for (_, (column, array)) in sync.columns.iter().zip(source).enumerate().filter(|(at, _)| !sync.key.contains(at)) {
        let (ty, old, new) =
            (table.columns[column.position].ty, run.read(column.position, &picks)?, picked(array, rows)?);
        let distinct = arrow_ord::cmp::distinct(&old, &new).map_err(|cause| Error::internal(cause.to_string()))?;
        let (old, new) = (ColumnReader::new(&old, ty)?, ColumnReader::new(&new, ty)?);
        // Such as 1.0 and 1.00.
        let has_synonyms = is_opaque(ty) || matches!(ty.plain(), Type::Float4 | Type::Float8);
        let difference = if column.is_tracked { Difference::Tracked } else { Difference::Untracked };
        for at in distinct.values().set_indices().filter(|at| !has_synonyms || old.get(*at) != new.get(*at)) {
            differences[at] = differences[at].max(difference);
        }
        compared[column.position] = Some((old, new));
    }
    let changed = Vec::from_iter((0..held.len()).filter(|at| differences[*at] != Difference::None));
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let mut rows = Vec::from_iter(changed.iter().map(|_| Row::from_iter((0..table.width()).map(|_| Value::Null))));
    let (mut values, picks) =
        (Vec::from_iter(rows.iter_mut().filter_map(Row::get_mut)), Vec::from_iter(changed.iter().map(|at| picks[*at])));
    let is_closed = |at: usize| differences[at] == Difference::Tracked;
    for (position, column) in table.visible_columns() {
        let cells = values.iter_mut().map(|row| &mut row[position]);
        if let Some((old, new)) = &compared[position] {
            cells.zip(&changed).for_each(|(cell, at)| *cell = if is_closed(*at) { old } else { new }.get(*at));
        } else {
            let old = ColumnReader::new(&run.read(position, &picks)?, column.ty)?;
            cells.enumerate().for_each(|(number, cell)| *cell = old.get(number));
        }
    }
    if let Some((position, moment)) = sync.history.as_ref().map(|history| &history.valid_to) {
        let closed = values.iter_mut().zip(&changed).filter(|(_, at)| is_closed(**at));
        closed.for_each(|(row, _)| row[*position] = moment.clone());
    }
    Ok(changed.into_iter().zip(rows).map(|(at, row)| (at, differences[at], row)).collect())
}

/// As an assignment would.
fn convert(array: ArrayRef, column: &SyncedColumn, sync: &Synchronization, locale: &Locale) -> Result<ArrayRef> {
    let target = &sync.table.columns[column.position];
    let (from, to) = (column.ty.plain(), target.ty.plain());
    if from == to || (cast_is_noop(from, to) && data_type(from) == data_type(to)) {
        return Ok(array);
    }
    let (reader, mut builder) = (ColumnReader::new(&array, from)?, ColumnBuilder::new(to, array.len()));
    let in_column = |error: Error| error.with_context(format!("SYNC INTO {}, column {}", sync.table.name, target.name));
    for row in 0..array.len() {
        builder.push(&cast(reader.get(row), from, to, false, locale).map_err(in_column)?);
    }
    Ok(builder.finish())
}

/// The same values, which keep no text of other rows alive.
fn detached(array: ArrayRef) -> ArrayRef {
    match (array.as_string_view_opt(), array.as_binary_view_opt()) {
        (Some(text), _) => std::sync::Arc::new(text.gc()),
        (_, Some(bytes)) => std::sync::Arc::new(bytes.gc()),
        _ => array,
    }
}

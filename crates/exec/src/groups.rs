//! Cuts columns into a table's groups, which the engine's threads compress side by side, and hands them on in order.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_select::concat::concat;
use arrow_select::take::take;
use weir_storage::{GROUP_ROWS, Loadable, Table, group_bytes};
use weir_types::arrow::{ColumnBuilder, ColumnReader, data_type};
use weir_types::{Error, Pipeline, Reservation, Result, Type};

use crate::inserter::CELL_BYTES;
use crate::{Columns, Host};

#[derive(Default)]
pub(crate) struct Groups {
    /// The group at hand.
    pieces: Vec<Columns>,
    rows: usize,
    memory: Option<Reservation>,
    under_way: Pipeline<Result<(Vec<Loadable>, Reservation)>>,
}

/// Takes each group once it is ready.
pub(crate) type Store<'a> = dyn FnMut(Vec<Loadable>, &mut dyn Host) -> Result<()> + 'a;

impl Groups {
    pub fn add(&mut self, columns: Columns, table: &Table, host: &mut dyn Host, store: &mut Store<'_>) -> Result<()> {
        let mut done = 0;
        while done < columns.rows {
            let piece = columns.slice(done..columns.rows.min(done + GROUP_ROWS - self.rows));
            let memory = self.memory.get_or_insert_with(|| host.budget().reservation());
            memory.grow(piece.arrays.iter().map(|(array, _)| bytes(array)).sum())?;
            (done, self.rows) = (done + piece.rows, self.rows + piece.rows);
            self.pieces.push(piece);
            if self.rows == GROUP_ROWS || memory.bytes() >= group_bytes(host.budget()) {
                self.end_group(true, table, host, store)?;
            }
        }
        Ok(())
    }

    pub fn finish(&mut self, table: &Table, host: &mut dyn Host, store: &mut Store<'_>) -> Result<()> {
        self.end_group(false, table, host, store)
    }

    fn end_group(&mut self, more: bool, table: &Table, host: &mut dyn Host, store: &mut Store<'_>) -> Result<()> {
        if let Some(memory) = self.memory.take() {
            let (pieces, table) = (std::mem::take(&mut self.pieces), table.clone());
            self.rows = 0;
            self.under_way.push(memory.bytes(), more, &host.crew(), move || {
                let column = |(at, ty): (usize, &Type)| table.loadable(at, whole(&pieces, at, *ty)?);
                Ok((table.definition().columns.iter().enumerate().map(column).collect::<Result<_>>()?, memory))
            });
        }
        while let Some((columns, _memory)) = self.under_way.next(!more, &host.crew()).transpose()? {
            host.context().interrupt().check()?;
            store(columns, host)?;
        }
        Ok(())
    }
}

/// One column of the pieces, in the form of `ty`.
pub(crate) fn whole(pieces: &[Columns], column: usize, ty: Type) -> Result<ArrayRef> {
    let conformed = |piece: &Columns| {
        let (array, form) = &piece.arrays[column];
        // Only `character(n)` is held without its padding.
        let is_padded = |ty: Type| matches!(ty.plain(), Type::Char(Some(_)));
        if *array.data_type() == data_type(ty) && (*form == ty || !(is_padded(*form) || is_padded(ty))) {
            return Ok(array.clone());
        }
        let (reader, mut builder) = (ColumnReader::new(array, *form)?, ColumnBuilder::new(ty, piece.rows));
        (0..piece.rows).for_each(|row| builder.push(&reader.get(row)));
        Ok(builder.finish())
    };
    let arrays = pieces.iter().map(conformed).collect::<Result<Vec<_>>>()?;
    if let [only] = &arrays[..] {
        return Ok(only.clone());
    }
    concat(&Vec::from_iter(arrays.iter().map(AsRef::as_ref)))
        .map_err(|cause| Error::internal(format!("could not join the pieces of a column: {cause}")))
}

pub(crate) fn bytes(array: &ArrayRef) -> usize {
    let text = array.as_string_view_opt().map(|text| text.total_buffer_bytes_used());
    let long = text.or_else(|| Some(array.as_binary_view_opt()?.total_buffer_bytes_used()));
    array.len() * CELL_BYTES + long.unwrap_or(0)
}

/// The rows at these places.
pub(crate) fn picked(array: &ArrayRef, rows: &[u32]) -> Result<ArrayRef> {
    match rows {
        [first, ..] if rows.iter().zip(*first..).all(|(row, expected)| *row == expected) => {
            Ok(array.slice(*first as usize, rows.len()))
        }
        _ => take(array, &UInt32Array::from(rows.to_vec()), None)
            .map_err(|cause| Error::internal(format!("could not pick rows of a column: {cause}"))),
    }
}

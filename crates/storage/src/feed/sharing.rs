//! Loading a view from a stream's bulk load, so that the two share the columns which are the same.

use std::sync::Arc;

use arrow_array::ArrayRef;
use weir_encoding::Effort;
use weir_types::Result;
use weir_types::arrow::ColumnBuilder;

use crate::rows::{Base, Column, Shape};

/// Where a view's column comes from.
#[derive(Clone)]
pub enum Taken {
    Declared(usize),
    /// One of [`HIDDEN_COLUMNS`](crate::HIDDEN_COLUMNS).
    Hidden(usize),
    Computed(ArrayRef),
}

/// A base of `shape` with the rows `kept` of `load`, which ascend.
pub(super) fn base_from(shape: &Arc<Shape>, load: &Base, kept: &[u32], columns: &[Taken]) -> Result<Base> {
    let column = |(ty, taken): (&_, &Taken)| {
        let at = match taken {
            Taken::Computed(array) => return Column::new(*ty, array, shape.effort, &shape.budget),
            Taken::Declared(at) => *at,
            Taken::Hidden(which) => load.shape().declared + which,
        };
        // A stream that soon drops its rows has not compressed them, and the view keeps them for good.
        let is_loose = || load.shape().effort == Effort::None && load.column(at).encoded().could_be_halved();
        if kept.len() == load.len() && load.shape().types.get(at) == Some(ty) && !is_loose() {
            return Ok(load.column(at).clone());
        }
        let mut builder = ColumnBuilder::new(*ty, kept.len());
        kept.iter().for_each(|row| builder.push(&load.get(at, *row as usize)));
        Column::new(*ty, &builder.finish(), shape.effort, &shape.budget)
    };
    Ok(Base::new(shape, kept.len(), None, shape.types.iter().zip(columns).map(column).collect::<Result<_>>()?))
}

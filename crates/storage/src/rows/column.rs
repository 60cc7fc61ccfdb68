//! One immutable column of a base. All access goes through this handle, so nothing else knows how it is held.

use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ByteViewType, Date32Type, Decimal64Type, Decimal128Type, Int16Type, Int32Type, Int64Type, TimestampMicrosecondType,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, GenericByteViewArray};
use arrow_schema::DataType;
use weir_types::arrow::{ColumnBuilder, ColumnReader};
use weir_types::{Budget, Result, Type, Value};

/// Limits on a column's values. They may be wider than the values are, and never narrower.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// `None` if every value is null.
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub has_nulls: bool,
}

pub(crate) struct Column {
    ty: Type,
    array: ArrayRef,
    reader: ColumnReader,
    /// Found when first asked for: most columns are never filtered on between two merges.
    bounds: OnceLock<Bounds>,
    bytes: usize,
    budget: Budget,
}

impl Bounds {
    pub(crate) fn include(&mut self, value: &Value) {
        if value.is_null() {
            self.has_nulls = true;
            return;
        }
        if self.min.as_ref().is_none_or(|min| value < min) {
            self.min = Some(value.clone());
        }
        if self.max.as_ref().is_none_or(|max| value > max) {
            self.max = Some(value.clone());
        }
    }
}

impl Column {
    /// Charges the budget even past its limit: merges and recovery cannot be refused.
    pub fn new(ty: Type, array: ArrayRef, budget: &Budget) -> Result<Arc<Column>> {
        let array = match array.data_type() {
            DataType::Utf8View => trimmed(array.as_string_view()).unwrap_or(array),
            DataType::BinaryView => trimmed(array.as_binary_view()).unwrap_or(array),
            _ => array,
        };
        let reader = ColumnReader::new(&array, ty)?;
        let bytes = array.get_buffer_memory_size();
        budget.force(bytes);
        Ok(Arc::new(Column { ty, array, reader, bounds: OnceLock::new(), bytes, budget: budget.clone() }))
    }

    pub fn of_values(ty: Type, values: impl ExactSizeIterator<Item = Value>, budget: &Budget) -> Arc<Column> {
        let mut builder = ColumnBuilder::new(ty, values.len());
        values.for_each(|value| builder.push(&value));
        Column::new(ty, builder.finish(), budget).expect("a type's reader takes what its builder makes")
    }

    pub fn repeating(ty: Type, value: &Value, len: usize, budget: &Budget) -> Arc<Column> {
        Column::of_values(ty, std::iter::repeat_n(value.clone(), len), budget)
    }

    pub fn is_all_null(&self) -> bool {
        self.array.null_count() == self.array.len()
    }

    pub fn plain_bytes(&self) -> usize {
        self.bytes
    }

    pub fn encoding(&self) -> &'static str {
        "plain"
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value {
        self.reader.get(row)
    }

    pub fn array(&self) -> ArrayRef {
        self.array.clone()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn bounds(&self) -> &Bounds {
        self.bounds.get_or_init(|| {
            let mut bounds = Bounds { has_nulls: self.array.null_count() > 0, ..Bounds::default() };
            match self.extreme_rows() {
                Some(rows) => rows.into_iter().for_each(|row| bounds.include(&self.get(row))),
                None => (0..self.array.len()).for_each(|row| bounds.include(&self.get(row))),
            }
            bounds
        })
    }

    /// The rows of the least and the greatest value, for the types whose Arrow order is SQL's.
    fn extreme_rows(&self) -> Option<[usize; 2]> {
        fn of<T: ArrowPrimitiveType<Native: Ord>>(array: &ArrayRef) -> Option<[usize; 2]> {
            extremes(array.as_primitive_opt::<T>()?.iter())
        }
        match self.array.data_type() {
            DataType::Int16 => of::<Int16Type>(&self.array),
            DataType::Int32 => of::<Int32Type>(&self.array),
            DataType::Int64 => of::<Int64Type>(&self.array),
            DataType::Date32 => of::<Date32Type>(&self.array),
            DataType::Timestamp(..) => of::<TimestampMicrosecondType>(&self.array),
            DataType::Decimal64(..) => of::<Decimal64Type>(&self.array),
            DataType::Decimal128(..) => of::<Decimal128Type>(&self.array),
            DataType::Utf8View if self.ty != Type::CHAR => extremes(self.array.as_string_view().iter()),
            _ => None,
        }
    }
}

impl Drop for Column {
    fn drop(&mut self) {
        self.budget.release(self.bytes);
    }
}

fn extremes<T: Ord + Copy>(values: impl Iterator<Item = Option<T>>) -> Option<[usize; 2]> {
    let mut present = values.enumerate().filter_map(|(row, value)| Some((value?, row)));
    let mut least = present.next()?;
    let mut greatest = least;
    for item in present {
        if item.0 < least.0 {
            least = item;
        } else if item.0 > greatest.0 {
            greatest = item;
        }
    }
    Some([least.1, greatest.1])
}

/// A copy without the text that no row refers to, if merges or a builder have left much of it, or many buffers.
fn trimmed<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Option<ArrayRef> {
    let held: usize = array.data_buffers().iter().map(|buffer| buffer.capacity()).sum();
    let wasteful = array.data_buffers().len() > 64 || held / 3 * 2 > array.total_buffer_bytes_used();
    wasteful.then(|| Arc::new(array.gc()) as ArrayRef)
}

//! Aggregates that keep their values in order of arrival: `string_agg` and `array_agg`.

use weir_types::{Array, Result, Type, Value, error};

use crate::arguments::check_size;
use crate::{Accumulator, Arguments, Definition, aggregate};

pub const FUNCTIONS: &[Definition] = &[
    aggregate("string_agg(value text, delimiter text) -> text", |_| Box::new(Joined::default()), None)
        .about("Joins the values that are not null, each but the first preceded by its delimiter.")
        .example("string_agg(x, ', ') FROM (VALUES ('a'), (NULL), ('b')) AS t(x)", "a, b"),
    aggregate("array_agg(value anyelement) -> anyarray", Collected::start, None)
        .about("All values, nulls too, as an array. Arrays of one shape give an array with one more dimension.")
        .example("array_agg(x) FROM (VALUES (1), (NULL), (3)) AS t(x)", "{1,NULL,3}"),
];

#[derive(Default)]
struct Joined {
    text: String,
    /// The length of the first value's delimiter, which is kept at the start of `text` for a merge to use.
    skipped: Option<usize>,
}

impl Accumulator for Joined {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let Some(value) = arguments.value(0)?.as_str() else { return Ok(()) };
        let delimiter = arguments.value(1)?.as_str().unwrap_or_default();
        check_size((value.len() + delimiter.len()).saturating_mul(weight as usize).saturating_add(self.text.len()))?;
        self.skipped.get_or_insert(delimiter.len());
        (0..weight).for_each(|_| self.text.extend([delimiter, value]));
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        let (delimiter, joined) = self.skipped.map(|length| self.text.split_at(length)).unzip();
        vec![joined.into(), delimiter.into()]
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.add(state, 1)
    }

    fn finish(&self) -> Result<Value> {
        Ok(self.skipped.map(|length| &self.text[length..]).into())
    }

    fn heap_size(&self) -> usize {
        size_of::<Self>() + self.text.capacity()
    }
}

#[derive(Default)]
struct Collected {
    values: Vec<Value>,
    value_bytes: usize,
    of_arrays: bool,
}

impl Collected {
    fn start(ty: Type) -> Box<dyn Accumulator> {
        Box::new(Collected { of_arrays: ty.element().is_some(), ..Collected::default() })
    }

    fn check_row(&self, row: &Value) -> Result<()> {
        match (row, self.values.first()) {
            (Value::Null, _) => Err(error!(NULL_VALUE_NOT_ALLOWED, "cannot accumulate null arrays")),
            (Value::Array(row), None) if row.is_empty() => {
                Err(error!(ARRAY_SUBSCRIPT_ERROR, "cannot accumulate empty arrays"))
            }
            (Value::Array(row), Some(Value::Array(first))) if row.dimensions() != first.dimensions() => {
                Err(error!(ARRAY_SUBSCRIPT_ERROR, "cannot accumulate arrays of different dimensionality"))
            }
            _ => Ok(()),
        }
    }
}

impl Accumulator for Collected {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let value = arguments.value(0)?;
        if self.of_arrays {
            self.check_row(value)?;
        }
        let added = (size_of::<Value>() + value.heap_size()).saturating_mul(weight as usize);
        self.value_bytes = check_size(added.saturating_add(self.value_bytes))?;
        self.values.extend(std::iter::repeat_n(value, weight as usize).cloned());
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        self.values.clone()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        state.chunks(1).try_for_each(|value| self.add(value, 1))
    }

    fn finish(&self) -> Result<Value> {
        match &self.values[..] {
            [] => Ok(Value::Null),
            rows if self.of_arrays => Array::stack(rows).map(Value::Array),
            values => Ok(Value::Array(values.into())),
        }
    }

    fn heap_size(&self) -> usize {
        size_of::<Self>() + self.value_bytes + (self.values.capacity() - self.values.len()) * size_of::<Value>()
    }
}

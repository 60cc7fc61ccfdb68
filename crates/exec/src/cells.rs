//! Writes the text of results straight from their columns. The commonest types never become values on the way.

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use weir_types::arrow::ColumnReader;
use weir_types::{Locale, Result, Type, Value};

use crate::Columns;

/// One column of some rows.
pub struct Cells {
    reader: ColumnReader,
    nulls: Option<NullBuffer>,
    form: Form,
    longest: usize,
}

enum Form {
    Int4(ScalarBuffer<i32>),
    Int8(ScalarBuffer<i64>),
    /// With the scale.
    Decimal(ScalarBuffer<i64>, usize),
    /// With the length to pad to.
    Text(StringViewArray, usize),
    Other,
}

impl Columns {
    pub fn cells(&self) -> Result<Vec<Cells>> {
        self.arrays.iter().map(|(array, ty)| Cells::new(array, *ty)).collect()
    }
}

impl Cells {
    fn new(array: &ArrayRef, ty: Type) -> Result<Cells> {
        let text = |length: usize| array.as_string_view_opt().map(|texts| Form::Text(texts.clone(), length));
        let form = match ty {
            Type::Int4 => array.as_primitive_opt::<Int32Type>().map(|ints| Form::Int4(ints.values().clone())),
            Type::Int8 => array.as_primitive_opt::<Int64Type>().map(|ints| Form::Int8(ints.values().clone())),
            Type::Numeric(_) => array
                .as_primitive_opt::<Decimal64Type>()
                .and_then(|decimals| Some(Form::Decimal(decimals.values().clone(), decimals.scale().try_into().ok()?))),
            Type::Text => text(0),
            Type::Char(length) => text(length.unwrap_or(0) as usize),
            _ => None,
        };
        let views = array.as_string_view_opt().map(|it| it.views()).or(array.as_binary_view_opt().map(|it| it.views()));
        let longest = views.and_then(|views| views.iter().map(|view| *view as u32 as usize).max()).unwrap_or(0);
        let longest = if let Some(Form::Text(_, length)) = form { longest.max(length) } else { longest };
        let (reader, nulls) = (ColumnReader::new(array, ty)?, array.nulls().cloned());
        Ok(Cells { reader, nulls, form: form.unwrap_or(Form::Other), longest })
    }

    /// The bytes in the longest of its values, if they differ in length.
    pub fn longest(&self) -> usize {
        self.longest
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    #[inline]
    pub fn value(&self, row: usize) -> Value {
        self.reader.get(row)
    }

    /// As [`Value::write_text`], of a row that is not null.
    #[inline]
    pub fn write_text(&self, row: usize, locale: &Locale, out: &mut Vec<u8>) {
        match &self.form {
            Form::Int4(ints) => write_scaled(ints[row].into(), 0, out),
            Form::Int8(ints) => write_scaled(ints[row], 0, out),
            // The greatest stands for NaN.
            Form::Decimal(mantissas, scale) if mantissas[row] != i64::MAX => write_scaled(mantissas[row], *scale, out),
            Form::Text(texts, 0) => out.extend_from_slice(texts.value(row).as_bytes()),
            Form::Text(texts, length) => {
                let text = texts.value(row);
                out.extend_from_slice(text.as_bytes());
                let characters = if text.is_ascii() { text.len() } else { text.chars().count() };
                out.resize(out.len() + length.saturating_sub(characters), b' ');
            }
            _ => self.value(row).write_text(locale, out),
        }
    }
}

/// `scale` is at most 18.
#[inline]
fn write_scaled(mantissa: i64, scale: usize, out: &mut Vec<u8>) {
    const ROOM: usize = 24;
    // The text ends in the middle, so that a copy of a fixed size can take it, which needs no call.
    let (mut text, mut start, mut rest) = ([0u8; 2 * ROOM], ROOM, mantissa.unsigned_abs());
    let mut put = |byte: u8| {
        start -= 1;
        text[start] = byte;
    };
    for place in 0.. {
        if place == scale && scale > 0 {
            put(b'.');
        }
        put(b'0' + (rest % 10) as u8);
        rest /= 10;
        if rest == 0 && place >= scale {
            break;
        }
    }
    if mantissa < 0 {
        put(b'-');
    }
    let end = out.len() + ROOM - start;
    out.extend_from_slice(&text[start..start + ROOM]);
    out.truncate(end);
}

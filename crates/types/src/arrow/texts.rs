//! Many fields of one text, parsed into a column in a loop of its type. Strings are not copied, but point into the text.

use std::ops::Range;

use arrow_array::ArrowPrimitiveType;
use arrow_array::builder::PrimitiveBuilder;
use arrow_buffer::Buffer;

use super::builder::{Column, ColumnBuilder};
use crate::datetime::IsoReader;
use crate::order::unpadded;
use crate::{Digits, Locale, Result, Type, Value, utf8};

/// UTF-8 with no zero byte, shorter than 4 GB.
pub struct SharedText(Buffer);

/// Where a value is in a text. `None` for a null.
pub type Field = Option<Range<u32>>;

impl SharedText {
    pub fn new(bytes: Buffer) -> Option<SharedText> {
        (u32::try_from(bytes.len()).is_ok() && utf8(&bytes).is_ok()).then_some(SharedText(bytes))
    }

    #[inline]
    #[expect(unsafe_code)]
    pub fn as_str(&self) -> &str {
        // SAFETY: `new` has checked the bytes, and a buffer never changes.
        unsafe { str::from_utf8_unchecked(&self.0) }
    }
}

impl ColumnBuilder {
    /// As [`ColumnBuilder::push_text`] for each field.
    pub fn extend_text(&mut self, text: &SharedText, mut fields: &[Field], locale: &Locale) -> Result<()> {
        loop {
            let taken = self.extend_usual(text, fields);
            self.len += taken;
            let [odd, rest @ ..] = &fields[taken..] else { return Ok(()) };
            match odd {
                Some(field) => self.push_text(&text.as_str()[wide(field)], locale)?,
                None => self.push(&Value::Null),
            }
            fields = rest;
        }
    }

    /// Takes fields for as long as they have the usual form of their type, and says how many that is.
    fn extend_usual(&mut self, text: &SharedText, fields: &[Field]) -> usize {
        let (bytes, mut iso) = (text.as_str().as_bytes(), IsoReader::default());
        match (&mut self.column, self.ty) {
            (Column::Int2(builder), _) => extend(builder, bytes, fields, |text| int(text)?.try_into().ok()),
            (Column::Int4(builder), _) => extend(builder, bytes, fields, |text| int(text)?.try_into().ok()),
            (Column::Int8(builder), _) => extend(builder, bytes, fields, int),
            (Column::Date(builder), _) => extend(builder, bytes, fields, |text| Some(IsoReader::date(text)?.0)),
            (Column::Timestamp(builder), Type::Timestamp(digits)) => {
                extend(builder, bytes, fields, |text| Some(iso.timestamp(text, digits.unwrap_or(6))?.0))
            }
            (Column::Decimal64(builder, _), Type::Numeric(Some(digits))) => {
                extend(builder, bytes, fields, |text| decimal(text, digits))
            }
            (Column::Text(_), Type::Text | Type::Varchar(None)) => self.share(text, fields, u32::MAX, str::len),
            (Column::Text(_), Type::Varchar(Some(most))) => self.share(text, fields, most, str::len),
            (Column::Unpadded(_), Type::Char(Some(most))) => self.share(text, fields, most, |it| unpadded(it).len()),
            _ => 0,
        }
    }

    /// `kept` gives the length of a string's prefix that is stored.
    #[inline]
    #[expect(unsafe_code)]
    fn share(&mut self, text: &SharedText, fields: &[Field], most: u32, kept: impl Fn(&str) -> usize) -> usize {
        let (Column::Text(builder) | Column::Unpadded(builder)) = &mut self.column else { return 0 };
        // The builder holds the buffer until it is finished, so no other can have that address.
        let address = (text.0.as_ptr() as usize, text.0.len());
        let block = match self.shared {
            Some((known, block)) if known == address => block,
            _ => self.shared.insert((address, builder.append_block(text.0.clone()))).1,
        };
        for (taken, field) in fields.iter().enumerate() {
            match field {
                None => builder.append_null(),
                Some(field) if field.end - field.start > most => return taken,
                Some(field) => {
                    let string = &text.as_str()[wide(field)];
                    let len = string[..kept(string)].len() as u32;
                    // SAFETY: `block` is `text`, and slicing it has shown that these bytes are whole characters of it.
                    unsafe { builder.append_view_unchecked(block, field.start, len) };
                }
            }
        }
        fields.len()
    }
}

#[inline]
fn extend<T: ArrowPrimitiveType>(
    builder: &mut PrimitiveBuilder<T>,
    text: &[u8],
    fields: &[Field],
    mut parse: impl FnMut(&[u8]) -> Option<T::Native>,
) -> usize {
    let (mut taken, mut values) = (0, [T::Native::default(); 32]);
    for run in fields.chunks(values.len()) {
        let mut count = 0;
        for (value, field) in values.iter_mut().zip(run) {
            let Some(parsed) = field.as_ref().and_then(|field| parse(&text[wide(field)])) else { break };
            (*value, count) = (parsed, count + 1);
        }
        builder.append_slice(&values[..count]);
        taken += count;
        if count < run.len() {
            break;
        }
    }
    taken
}

#[inline]
fn wide(field: &Range<u32>) -> Range<usize> {
    field.start as usize..field.end as usize
}

#[inline]
fn int(text: &[u8]) -> Option<i64> {
    match text {
        [b'-', digits @ ..] => natural(digits).map(|int| -int),
        digits => natural(digits),
    }
}

/// So few digits cannot overflow.
#[inline]
fn natural(digits: &[u8]) -> Option<i64> {
    let digit = |byte: &u8| Some(i64::from(byte.wrapping_sub(b'0'))).filter(|digit| *digit < 10);
    (1..=18).contains(&digits.len()).then(|| digits.iter().try_fold(0, |sum, byte| Some(sum * 10 + digit(byte)?)))?
}

/// The mantissa of one that needs no rounding.
#[inline]
fn decimal(text: &[u8], Digits { precision, scale }: Digits) -> Option<i64> {
    let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
    let (whole, fraction) = text.split_at(text.iter().position(|byte| *byte == b'.').unwrap_or(text.len()));
    let (scale, decimals) = (scale as usize, fraction.len().saturating_sub(1));
    if whole.len() + scale > usize::from(precision) || decimals > scale {
        return None;
    }
    let fraction = if let [_, digits @ ..] = fraction { natural(digits)? } else { 0 };
    Some(sign * (natural(whole)? * POWERS[scale] + fraction * POWERS[scale - decimals]))
}

const POWERS: [i64; 19] = {
    let (mut powers, mut at) = ([1; 19], 1);
    while at < powers.len() {
        powers[at] = 10 * powers[at - 1];
        at += 1;
    }
    powers
};

//! A compressed column of any type: which rows are null, and the values in the encoding that suits them.

use std::ops::Range;

use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, Buffer, NullBuffer};
use arrow_schema::DataType;
use weir_types::arrow::{ColumnBuilder, data_type, is_opaque};
use weir_types::stored::{get_varint, put_varint};
use weir_types::{Error, Result, Type, Value, error};

use crate::dictionary::Dictionary;
use crate::numbers::Numbers;
use crate::strings::{self, Strings};
use crate::{Sketch, Unpacked, fixed, get_byte, get_slice, malformed, require};

/// A length of 8 bytes and a checksum of 4.
const HEADER_BYTES: usize = 12;
/// A pass over all strings expands so many at a time, which keeps them in the cache.
const BATCH_ROWS: usize = 4096;

/// From 1 to `u32::MAX` values of one type. It never changes.
#[derive(Clone)]
pub struct Encoded {
    ty: Type,
    len: usize,
    nulls: Nulls,
    values: Values,
    plain_bytes: usize,
}

/// How much time strings are worth. Numbers are quick to pack, and always are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For rows that will soon be gone: they are only copied.
    None,
    /// For rows that somebody waits for. FSST is slowest on the text that it shrinks least, and must halve it.
    Some,
    Full,
}

/// Some rows of a column.
#[derive(Clone, Debug)]
pub struct Selection<'a> {
    pub rows: Range<usize>,
    /// Counted from the first of `rows`. `None` for all of them.
    pub picks: Option<&'a [u32]>,
}

#[derive(Clone)]
enum Nulls {
    None,
    Some(NullBuffer),
    All,
}

#[derive(Clone)]
enum Values {
    Numbers(Numbers),
    Wide(Box<[Numbers; 2]>),
    Dictionary(Box<Dictionary>),
    Strings(Strings),
}

impl Selection<'_> {
    pub fn all(rows: Range<usize>) -> Selection<'static> {
        Selection { rows, picks: None }
    }
}

impl Encoded {
    /// `array` is in the form that [`weir_types::arrow`] gives `ty`. Nothing of it is kept.
    pub fn new(ty: Type, array: &ArrayRef) -> Result<Encoded> {
        Encoded::with_effort(ty, array, Effort::Full)
    }

    pub fn with_effort(ty: Type, array: &ArrayRef, effort: Effort) -> Result<Encoded> {
        check_array(ty, array)?;
        let values = match strings::as_binary(array) {
            Some(strings) if effort == Effort::None => Values::Strings(Strings::plain(&strings)),
            Some(strings) => match Dictionary::new(ty, &strings)? {
                Some(dictionary) => Values::Dictionary(Box::new(dictionary)),
                None => Values::Strings(Strings::new(&strings, effort)),
            },
            None if is_wide(ty) => Values::Wide(Box::new(fixed::halves(array).map(|half| Numbers::new(&half)))),
            None => Values::Numbers(Numbers::new(&fixed::integers(array))),
        };
        let nulls = Nulls::of(array.null_count(), array.len(), || {
            let mut validity = BooleanBufferBuilder::new(array.len());
            array.nulls().into_iter().for_each(|nulls| validity.append_buffer(nulls.inner()));
            validity.finish().into()
        });
        Ok(Encoded { ty, len: array.len(), nulls, values, plain_bytes: plain_bytes(array) })
    }

    /// `len` times a value that has been fitted to `ty`, in constant time and space.
    pub fn repeating(ty: Type, value: &Value, len: usize) -> Result<Encoded> {
        let mut builder = ColumnBuilder::new(ty, 1);
        builder.push(value);
        let one = Encoded::new(ty, &builder.finish())?;
        Ok(Encoded { len, plain_bytes: one.plain_bytes * len, ..one })
    }

    /// `len` numbers of type `bigint`, from `first` up.
    pub fn counting(first: i64, len: usize) -> Encoded {
        let values = Values::Numbers(Numbers::counting(first, len));
        Encoded { ty: Type::Int8, len, nulls: Nulls::None, values, plain_bytes: len * size_of::<i64>() }
    }

    /// Whether it holds strings uncompressed that [`Effort::Some`] would compress.
    pub fn could_be_halved(&self) -> bool {
        matches!(&self.values, Values::Strings(strings) if strings.could_be_halved(self.len))
    }

    /// Its rows and then those of `array`. `None` if that takes encoding them all anew.
    pub fn appended(&self, array: &ArrayRef) -> Result<Option<Encoded>> {
        check_array(self.ty, array)?;
        let values = match (&self.values, strings::as_binary(array)) {
            // Nulls alone are held as a value that no row has.
            _ if self.is_all_null() || array.null_count() == array.len() => None,
            (Values::Numbers(numbers), _) => Some(Values::Numbers(numbers.appended(self.len, &fixed::integers(array)))),
            (Values::Dictionary(dictionary), Some(strings)) => {
                dictionary.appended(self.ty, self.len, &strings)?.map(Box::new).map(Values::Dictionary)
            }
            _ => None,
        };
        Ok(values.map(|values| {
            let len = self.len + array.len();
            let old = (0..self.len).map(|row| !self.is_null(row));
            let validity = old.chain((0..array.len()).map(|row| array.is_valid(row)));
            let nulls = Nulls::of(self.null_count() + array.null_count(), len, || validity.collect());
            Encoded { ty: self.ty, len, nulls, values, plain_bytes: self.plain_bytes + plain_bytes(array) }
        }))
    }

    pub fn rows(&self) -> usize {
        self.len
    }

    pub fn ty(&self) -> Type {
        self.ty
    }

    pub fn null_count(&self) -> usize {
        match &self.nulls {
            Nulls::None => 0,
            Nulls::Some(nulls) => nulls.null_count(),
            Nulls::All => self.len,
        }
    }

    pub fn is_all_null(&self) -> bool {
        matches!(self.nulls, Nulls::All)
    }

    /// `constant`, `packed`, `delta`, `runs`, `dictionary`, `fsst` or `plain`.
    pub fn encoding(&self) -> &'static str {
        match &self.values {
            Values::Numbers(numbers) => numbers.name(),
            Values::Wide(halves) => halves[0].name(),
            Values::Dictionary(dictionary) => dictionary.name(),
            Values::Strings(strings) => strings.name(),
        }
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        let nulls = if let Nulls::Some(nulls) = &self.nulls { nulls.buffer().capacity() } else { 0 };
        let values = match &self.values {
            Values::Numbers(numbers) => numbers.bytes(),
            Values::Wide(halves) => size_of_val(&**halves) + halves.iter().map(Numbers::bytes).sum::<usize>(),
            Values::Dictionary(dictionary) => size_of_val(&**dictionary) + dictionary.bytes(),
            Values::Strings(strings) => strings.bytes(),
        };
        size_of::<Encoded>() + nulls + values
    }

    /// The memory that its values would take as an Arrow array.
    pub fn plain_bytes(&self) -> usize {
        self.plain_bytes
    }

    /// # Panics
    /// May, if `row` is past the end.
    #[inline]
    pub fn get(&self, row: usize) -> Value {
        if self.is_null(row) {
            return Value::Null;
        }
        match &self.values {
            Values::Numbers(numbers) => fixed::value(numbers.get(row), self.ty),
            Values::Wide(halves) => fixed::wide_value(halves, row, self.ty),
            Values::Dictionary(dictionary) => dictionary.get(row),
            Values::Strings(strings) => strings.get(row, self.ty).expect("strings are checked when they are read"),
        }
    }

    /// `None` unless it has no nulls, and its type fits 64 bits.
    pub fn unpack(&self, rows: Range<usize>) -> Option<Unpacked> {
        let (Nulls::None, Values::Numbers(numbers)) = (&self.nulls, &self.values) else { return None };
        Some(Unpacked::new(numbers.unpack(rows, |value| value), self.ty))
    }

    /// The least and the greatest value in SQL's order, unless all are null.
    pub fn extremes(&self) -> Option<(Value, Value)> {
        let rows = (0..self.len).filter(|row| !self.is_null(*row));
        match &self.values {
            _ if self.is_all_null() => None,
            Values::Numbers(numbers) if !matches!(self.ty, Type::Float4 | Type::Float8) => {
                let (least, greatest) = numbers.extremes(self.len);
                Some((fixed::value(least, self.ty), fixed::value(greatest, self.ty)))
            }
            Values::Dictionary(dictionary) => extremes(dictionary.values()),
            // Where the order of the bytes is SQL's, only two strings of each batch need become values.
            Values::Strings(_) if !is_opaque(self.ty) && self.ty != Type::CHAR => {
                let batches = self.batches().flat_map(|rows| {
                    let array =
                        self.select(&Selection::all(rows.clone())).ok().and_then(|array| strings::as_binary(&array));
                    let array = array.expect("strings are checked when they are read");
                    let found = extremes(array.iter().zip(rows).filter_map(|(string, row)| Some((string?, row))));
                    found.into_iter().flat_map(|(least, greatest)| [least.1, greatest.1]).collect::<Vec<_>>()
                });
                extremes(batches.map(|row| self.get(row)))
            }
            _ => extremes(rows.map(|row| self.get(row))),
        }
    }

    /// `None` for strings that seldom repeat, which are dear to read.
    pub fn sketch(&self) -> Option<Sketch> {
        let of_numbers = |numbers: &Numbers| Sketch::of(self.batches().flat_map(|rows| numbers.unpack(rows, |it| it)));
        match &self.values {
            _ if self.is_all_null() => Some(Sketch::default()),
            Values::Numbers(numbers) => Some(of_numbers(numbers)),
            Values::Wide(halves) => Some(of_numbers(&halves[0])),
            Values::Dictionary(dictionary) => {
                Some(Sketch::of(strings::as_binary(dictionary.entries())?.iter().flatten()))
            }
            Values::Strings(_) => None,
        }
    }

    /// The selected rows as an Arrow array. No others are expanded.
    pub fn select(&self, selection: &Selection<'_>) -> Result<ArrayRef> {
        let Selection { rows, picks } = selection;
        let nulls = match (&self.nulls, picks) {
            (Nulls::None, _) => None,
            (Nulls::All, _) => Some(NullBuffer::new_null(picks.map_or(rows.len(), <[u32]>::len))),
            (Nulls::Some(nulls), None) => Some(nulls.slice(rows.start, rows.len())),
            (Nulls::Some(nulls), Some(picks)) => Some(
                BooleanBuffer::collect_bool(picks.len(), |at| nulls.is_valid(rows.start + picks[at] as usize)).into(),
            ),
        };
        match &self.values {
            Values::Numbers(numbers) => Ok(fixed::select(numbers, selection, self.ty, nulls)),
            Values::Wide(halves) => Ok(fixed::select_wide(halves, selection, self.ty, nulls)),
            Values::Dictionary(dictionary) => dictionary.select(selection, nulls),
            Values::Strings(strings) => strings.select(selection, self.ty, nulls),
        }
    }

    /// The rows whose integer in Arrow lies from `least` to `greatest`, if that can be told without unpacking them.
    pub fn within(&self, rows: Range<usize>, least: i128, greatest: i128) -> Option<BooleanBuffer> {
        let Values::Numbers(numbers) = &self.values else { return None };
        if matches!(self.ty, Type::Float4 | Type::Float8) {
            return None;
        }
        let (least, greatest) = (least.max(i64::MIN.into()), greatest.min(i64::MAX.into()));
        if least > greatest {
            return Some(BooleanBuffer::new_unset(rows.len()));
        }
        Some(self.with_nulls(numbers.within(rows.clone(), least as i64, greatest as i64)?, rows, false))
    }

    /// The distinct strings, in the order of their bytes, if it holds strings by dictionary and has any.
    pub fn dictionary(&self) -> Option<&ArrayRef> {
        match &self.values {
            Values::Dictionary(dictionary) if !self.is_all_null() => Some(dictionary.entries()),
            _ => None,
        }
    }

    /// The rows whose entry in the [`dictionary`](Encoded::dictionary) is `wanted`, and the null ones if `wants_null`.
    pub fn among(&self, rows: Range<usize>, wanted: &BooleanBuffer, wants_null: bool) -> Option<BooleanBuffer> {
        let Values::Dictionary(dictionary) = &self.values else { return None };
        Some(self.with_nulls(dictionary.among(rows.clone(), wanted), rows, wants_null))
    }

    /// Neither its type nor its number of rows is written.
    pub fn write(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.reserve(self.bytes());
        out.extend([0; HEADER_BYTES]);
        put_varint(self.plain_bytes as u64, out);
        match &self.nulls {
            Nulls::None => out.push(0),
            Nulls::Some(nulls) => {
                out.push(1);
                out.extend_from_slice(&nulls.validity()[..self.len.div_ceil(8)]);
            }
            Nulls::All => out.push(2),
        }
        match &self.values {
            Values::Numbers(numbers) => numbers.write(out),
            Values::Wide(halves) => halves.iter().for_each(|half| half.write(out)),
            Values::Dictionary(dictionary) => {
                out.push(1);
                dictionary.write(out);
            }
            Values::Strings(strings) => {
                out.push(0);
                strings.write(out);
            }
        }
        let (header, body) = out[start..].split_at_mut(HEADER_BYTES);
        header[..8].copy_from_slice(&(body.len() as u64).to_le_bytes());
        header[8..].copy_from_slice(&crc32c::crc32c(body).to_le_bytes());
    }

    /// Fails with XX001 on bytes that [`Encoded::write`] did not write. Whatever it accepts can be read without a panic.
    pub fn read(ty: Type, len: usize, input: &mut &[u8]) -> Result<Encoded> {
        let header = get_slice(input, HEADER_BYTES)?;
        let size = u64::from_le_bytes(std::array::from_fn(|at| header[at]));
        let body = &mut get_slice(input, size.try_into().map_err(|_| malformed())?)?;
        if crc32c::crc32c(body).to_le_bytes() != header[8..] {
            return Err(error!(DATA_CORRUPTED, "the checksum of a column is wrong"));
        }
        require(len > 0)?;
        let plain_bytes = get_varint(body)?.min(1 << 48) as usize;
        let nulls = match get_byte(body)? {
            0 => Nulls::None,
            1 => Nulls::Some(BooleanBuffer::new(Buffer::from(get_slice(body, len.div_ceil(8))?), 0, len).into()),
            2 => Nulls::All,
            _ => return Err(malformed()),
        };
        let values = match data_type(ty) {
            DataType::Utf8View | DataType::BinaryView => match get_byte(body)? {
                0 => Values::Strings(Strings::read(len, body)?),
                1 => Values::Dictionary(Box::new(Dictionary::read(ty, len, body)?)),
                _ => return Err(malformed()),
            },
            _ if is_wide(ty) => Values::Wide(Box::new([Numbers::read(len, body)?, Numbers::read(len, body)?])),
            _ => Values::Numbers(Numbers::read(len, body)?),
        };
        require(body.is_empty())?;
        let encoded = Encoded { ty, len, nulls, values, plain_bytes };
        encoded.check_strings().map(|()| encoded)
    }

    fn check_strings(&self) -> Result<()> {
        if !matches!(self.values, Values::Strings(_)) {
            return self.dictionary().map_or(Ok(()), |entries| strings::check_values(entries, self.ty));
        }
        self.batches().try_for_each(|rows| strings::check_values(&self.select(&Selection::all(rows))?, self.ty))
    }

    fn batches(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.len).step_by(BATCH_ROWS).map(|start| start..self.len.min(start + BATCH_ROWS))
    }

    #[inline]
    fn is_null(&self, row: usize) -> bool {
        match &self.nulls {
            Nulls::None => false,
            Nulls::Some(nulls) => nulls.is_null(row),
            Nulls::All => true,
        }
    }

    fn with_nulls(&self, truths: BooleanBuffer, rows: Range<usize>, of_null: bool) -> BooleanBuffer {
        match (&self.nulls, of_null) {
            (Nulls::None, _) => truths,
            (Nulls::Some(nulls), false) => &truths & &nulls.inner().slice(rows.start, rows.len()),
            (Nulls::Some(nulls), true) => &truths | &!&nulls.inner().slice(rows.start, rows.len()),
            (Nulls::All, false) => BooleanBuffer::new_unset(rows.len()),
            (Nulls::All, true) => BooleanBuffer::new_set(rows.len()),
        }
    }
}

impl Nulls {
    /// `validity` is asked only if some rows are null and some are not.
    fn of(null_count: usize, len: usize, validity: impl FnOnce() -> NullBuffer) -> Nulls {
        match null_count {
            0 => Nulls::None,
            _ if null_count == len => Nulls::All,
            _ => Nulls::Some(validity()),
        }
    }
}

fn extremes<T: Ord + Clone>(mut values: impl Iterator<Item = T>) -> Option<(T, T)> {
    let first = values.next()?;
    Some(values.fold((first.clone(), first), |(least, greatest), value| match () {
        () if value < least => (value, greatest),
        () if value > greatest => (least, value),
        () => (least, greatest),
    }))
}

fn is_wide(ty: Type) -> bool {
    matches!(data_type(ty), DataType::Decimal128(..))
}

fn check_array(ty: Type, array: &ArrayRef) -> Result<()> {
    if *array.data_type() != data_type(ty) || array.is_empty() || u32::try_from(array.len()).is_err() {
        return Err(Error::internal(format!(
            "{} rows of {} are no column of type {ty}",
            array.len(),
            array.data_type()
        )));
    }
    Ok(())
}

fn plain_bytes(array: &ArrayRef) -> usize {
    match strings::as_binary(array) {
        Some(strings) => strings.views().inner().len() + strings.total_buffer_bytes_used(),
        None => array.data_type().primitive_width().map_or(array.len().div_ceil(8), |width| width * array.len()),
    }
}

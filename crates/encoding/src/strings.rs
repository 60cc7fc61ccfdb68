//! Strings that seldom repeat: end to end, with a packed list of where each starts. Also what all strings share: how
//! they become Arrow arrays and values.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryViewArray, LargeBinaryArray, LargeStringArray, StringViewArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use smallvec::SmallVec;
use weir_types::arrow::{data_type, is_opaque, pad};
use weir_types::stored::{self, get_bytes, put_bytes};
use weir_types::{Result, Type, Value};

use crate::numbers::Numbers;
use crate::symbols::{self, Symbols};
use crate::{Effort, Selection, get_byte, malformed, require};

/// FSST is used if it saves one byte in so many, with [`Effort::Full`] and with less.
const WORTH_FULL_EFFORT: usize = 8;
const WORTH_SOME_EFFORT: usize = 2;

#[derive(Clone)]
pub struct Strings {
    symbols: Option<Box<Symbols>>,
    bytes: Box<[u8]>,
    /// One more than there are strings.
    starts: Numbers,
}

impl Strings {
    pub fn new(array: &BinaryViewArray, effort: Effort) -> Strings {
        let strings: Vec<&[u8]> = array.iter().map(Option::unwrap_or_default).collect();
        let least_saved = if effort == Effort::Full { WORTH_FULL_EFFORT } else { WORTH_SOME_EFFORT };
        let Some(compressor) = symbols::train(&strings, least_saved) else { return Strings::plain(array) };
        let plain: usize = strings.iter().map(|string| string.len()).sum();
        let (mut bytes, mut starts) = (Vec::with_capacity(plain / 2), Vec::with_capacity(strings.len() + 1));
        for string in strings {
            starts.push(bytes.len() as i64);
            bytes.extend_from_slice(&compressor.compress(string));
        }
        starts.push(bytes.len() as i64);
        // A copy, since an allocator may keep the whole of a block that is shrunk.
        Strings { symbols: Some(Symbols::of(&compressor)), bytes: bytes[..].into(), starts: Numbers::new(&starts) }
    }

    pub fn plain(array: &BinaryViewArray) -> Strings {
        let size =
            array.lengths().enumerate().filter(|(row, _)| array.is_valid(*row)).map(|(_, len)| len as usize).sum();
        let (mut bytes, mut starts) = (Vec::with_capacity(size), Vec::with_capacity(array.len() + 1));
        for string in array {
            starts.push(bytes.len() as i64);
            bytes.extend_from_slice(string.unwrap_or_default());
        }
        starts.push(bytes.len() as i64);
        Strings { symbols: None, bytes: bytes.into(), starts: Numbers::new(&starts) }
    }

    pub fn could_be_halved(&self, len: usize) -> bool {
        self.symbols.is_none()
            && symbols::train(&Vec::from_iter((0..len).map(|row| self.held(row))), WORTH_SOME_EFFORT).is_some()
    }

    pub fn name(&self) -> &'static str {
        if self.symbols.is_some() { "fsst" } else { "plain" }
    }

    pub fn bytes(&self) -> usize {
        self.symbols.as_deref().map_or(0, size_of_val) + self.bytes.len() + self.starts.bytes()
    }

    #[inline]
    pub fn get(&self, row: usize, ty: Type) -> Result<Value> {
        let held = self.held(row);
        let Some(symbols) = &self.symbols else { return value(held, ty) };
        let mut string = SmallVec::<[u8; 512]>::from_elem(0, symbols.room_for(held));
        let len = symbols.expand(held, &mut string);
        value(&string[..len], ty)
    }

    pub fn select(&self, selection: &Selection<'_>, ty: Type, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let Selection { rows, picks } = selection;
        let (bytes, starts) = match picks {
            Some(picks) => self.expand(picks.iter().map(|pick| self.held(rows.start + *pick as usize))),
            None => {
                let first = self.starts.get(rows.start);
                let mut starts = self.starts.unpack(rows.start..rows.end + 1, |start| start.wrapping_sub(first));
                let held = &self.bytes[first as usize..][..starts[rows.len()] as usize];
                match &self.symbols {
                    Some(symbols) => (symbols.expand_all(held, &mut starts)?, starts),
                    None => (held.to_vec(), starts),
                }
            }
        };
        array(ty, bytes, starts, nulls)
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(u8::from(self.symbols.is_some()));
        self.symbols.iter().for_each(|symbols| symbols.write(out));
        put_bytes(&self.bytes, out);
        self.starts.write(out);
    }

    /// The caller has yet to check that the strings are values of their type.
    pub fn read(len: usize, input: &mut &[u8]) -> Result<Strings> {
        let symbols = (get_byte(input)? != 0).then(|| Symbols::read(input)).transpose()?;
        let (bytes, starts) = (get_bytes(input)?, Numbers::read(len + 1, input)?);
        let all = starts.unpack(0..len + 1, |start| start);
        require(all[0] == 0 && all.is_sorted() && all[len] == bytes.len() as i64)?;
        Ok(Strings { symbols, bytes: bytes.into(), starts })
    }

    #[inline]
    fn held(&self, row: usize) -> &[u8] {
        &self.bytes[self.starts.get(row) as usize..self.starts.get(row + 1) as usize]
    }

    fn expand<'a>(&self, strings: impl ExactSizeIterator<Item = &'a [u8]>) -> (Vec<u8>, Vec<i64>) {
        let Some(symbols) = &self.symbols else { return joined(strings) };
        let (mut bytes, mut starts, mut len) = (Vec::new(), Vec::with_capacity(strings.len() + 1), 0);
        starts.push(0);
        for codes in strings {
            let room = len + symbols.room_for(codes);
            if room > bytes.len() {
                bytes.resize(room + len.min(16 << 10), 0);
            }
            len += symbols.expand(codes, &mut bytes[len..]);
            starts.push(len as i64);
        }
        bytes.truncate(len);
        (bytes, starts)
    }
}

/// The strings end to end, and where each starts and the last ends.
pub fn joined<'a>(strings: impl Iterator<Item = &'a [u8]>) -> (Vec<u8>, Vec<i64>) {
    let (mut bytes, mut starts) = (Vec::new(), vec![0]);
    for string in strings {
        bytes.extend_from_slice(string);
        starts.push(bytes.len() as i64);
    }
    (bytes, starts)
}

/// Fails if text is not UTF-8.
pub fn array(ty: Type, bytes: Vec<u8>, starts: Vec<i64>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let starts = OffsetBuffer::new(starts.into());
    Ok(if data_type(ty) == DataType::Utf8View {
        let texts = LargeStringArray::try_new(starts, bytes.into(), nulls).map_err(|_| malformed())?;
        Arc::new(StringViewArray::from(&texts))
    } else {
        Arc::new(BinaryViewArray::from(
            &LargeBinaryArray::try_new(starts, bytes.into(), nulls).map_err(|_| malformed())?,
        ))
    })
}

/// `None` unless it is an array of strings.
pub fn as_binary(array: &ArrayRef) -> Option<BinaryViewArray> {
    let text = array.as_string_view_opt().map(|text| text.clone().to_binary_view());
    text.or_else(|| array.as_binary_view_opt().cloned())
}

/// Checks what Arrow cannot: that the strings of an opaque type are stored values.
pub fn check_values(array: &ArrayRef, ty: Type) -> Result<()> {
    let opaque = array.as_binary_view_opt().filter(|_| is_opaque(ty));
    opaque.into_iter().flatten().flatten().try_for_each(|string| value(string, ty).map(drop))
}

#[inline]
fn value(mut string: &[u8], ty: Type) -> Result<Value> {
    let text = |string| simdutf8::basic::from_utf8(string).map_err(|_| malformed());
    Ok(match ty {
        Type::Text | Type::Varchar(_) => text(string)?.into(),
        Type::Char(length) => Value::Char(pad(text(string)?.into(), length.unwrap_or(0) as usize)),
        Type::Bytea => Value::Bytea(string.into()),
        _ if is_opaque(ty) => stored::decode(&mut string)?,
        _ => text(string)?.into(),
    })
}

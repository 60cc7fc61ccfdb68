//! A base as bytes, for checkpoints and for bulk loads in the log: its slots, then each column as one LZ4 block.

use std::sync::Arc;

use arrow_array::builder::GenericByteViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{BinaryViewType, ByteViewType, StringViewType};
use arrow_array::{Array, ArrayRef, BooleanArray, GenericByteViewArray, make_array, new_empty_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::DataType;
use weir_types::arrow::data_type;
use weir_types::stored::{get_bytes, get_str, put_bytes, put_varint};
use weir_types::{Result, Type};

use super::{get_byte, get_list, get_number, malformed};
use crate::GROUP_ROWS;
use crate::rows::{Base, Column, Shape};

/// LZ4 cannot do better than this, so a block that claims to is damaged.
const GREATEST_RATIO: usize = 256;

const _: () = assert!(cfg!(target_endian = "little"), "numbers are stored as Arrow holds them");

/// Writes the first `width` columns.
pub fn put_base(base: &Base, width: usize, out: &mut Vec<u8>) {
    put_slots(base, out);
    (0..width).for_each(|column| put_column(base.column(column), out));
}

pub fn put_slots(base: &Base, out: &mut Vec<u8>) {
    put_varint(base.len() as u64, out);
    let slots = base.slots().map_or(&[][..], |slots| slots);
    put_varint(slots.len() as u64, out);
    let mut next = 0;
    for slot in slots.iter().copied().map(u64::from) {
        put_varint(slot - next, out);
        next = slot + 1;
    }
}

pub fn put_column(column: &Column, out: &mut Vec<u8>) {
    let mut plain = Vec::new();
    put_array(&column.array(), &mut plain);
    put_block(&plain, out);
}

pub fn get_column(ty: Type, len: usize, budget: &weir_types::Budget, input: &mut &[u8]) -> Result<Arc<Column>> {
    Column::new(ty, get_array(ty, len, &mut &get_block(input)?[..])?, budget)
}

pub fn get_slots(input: &mut &[u8]) -> Result<(usize, Option<Arc<[u16]>>)> {
    let (len, mut next): (usize, u32) = (get_number(input)?, 0);
    let slots: Arc<[u16]> = get_list(input, |input| {
        let slot = u16::try_from(next + u32::from(get_number::<u16>(input)?)).map_err(|_| malformed())?;
        next = u32::from(slot) + 1;
        Ok(slot)
    })?;
    if !(1..=GROUP_ROWS).contains(&len) || ![0, len].contains(&slots.len()) {
        return Err(malformed());
    }
    Ok((len, (!slots.is_empty()).then_some(slots)))
}

pub fn get_base(shape: &Arc<Shape>, width: usize, input: &mut &[u8]) -> Result<Base> {
    let (len, slots) = get_slots(input)?;
    let column = |(at, ty): (usize, &Type)| match input.is_empty() && at < shape.declared {
        true => Ok(shape.filled(at, len)),
        false => Column::new(*ty, get_array(*ty, len, &mut &get_block(input)?[..])?, &shape.budget),
    };
    let columns = shape.types[..width].iter().enumerate().map(column).collect::<Result<_>>()?;
    Ok(Base::new(shape, len, slots, columns))
}

pub fn put_block(plain: &[u8], out: &mut Vec<u8>) {
    put_varint(plain.len() as u64, out);
    put_bytes(&lz4_flex::compress(plain), out);
}

pub fn get_block(input: &mut &[u8]) -> Result<Vec<u8>> {
    let (size, block): (usize, _) = (get_number(input)?, get_bytes(input)?);
    let plain = (size / GREATEST_RATIO <= block.len()).then(|| lz4_flex::decompress(block, size).ok()).flatten();
    plain.filter(|plain| plain.len() == size).ok_or_else(malformed)
}

fn put_array(array: &ArrayRef, out: &mut Vec<u8>) {
    let put_bits =
        |bits: &BooleanBuffer, out: &mut Vec<u8>| out.extend_from_slice(&bits.sliced()[..bits.len().div_ceil(8)]);
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    out.push(u8::from(nulls.is_some()));
    if let Some(nulls) = nulls {
        put_bits(nulls.inner(), out);
    }
    match array.data_type() {
        DataType::Boolean => put_bits(array.as_boolean().values(), out),
        DataType::Utf8View => put_strings(array.as_string_view(), out),
        DataType::BinaryView => put_strings(array.as_binary_view(), out),
        fixed => {
            let (data, width) =
                (array.to_data(), fixed.primitive_width().expect("all other columns are fixed in width"));
            out.extend_from_slice(&data.buffers()[0][data.offset() * width..][..data.len() * width]);
        }
    }
}

fn put_strings<T: ByteViewType>(array: &GenericByteViewArray<T>, out: &mut Vec<u8>) {
    array.iter().flatten().for_each(|string| put_bytes(string.as_ref(), out));
}

fn get_array(ty: Type, len: usize, input: &mut &[u8]) -> Result<ArrayRef> {
    let take =
        |input: &mut &[u8], count: usize| input.split_off(..count).map(Buffer::from_slice_ref).ok_or_else(malformed);
    let bits = |input: &mut &[u8]| take(input, len.div_ceil(8)).map(|buffer| BooleanBuffer::new(buffer, 0, len));
    let nulls = if get_byte(input)? == 0 { None } else { Some(NullBuffer::new(bits(input)?)) };
    match data_type(ty) {
        DataType::Boolean => Ok(Arc::new(BooleanArray::new(bits(input)?, nulls))),
        DataType::Utf8View => get_strings::<StringViewType>(len, nulls, input, get_str),
        DataType::BinaryView => get_strings::<BinaryViewType>(len, nulls, input, get_bytes),
        fixed => {
            let values = take(input, len * fixed.primitive_width().ok_or_else(malformed)?)?;
            let data = new_empty_array(&fixed).to_data().into_builder().len(len).buffers(vec![values]).nulls(nulls);
            data.build().map(make_array).map_err(|_| malformed())
        }
    }
}

fn get_strings<'a, T: ByteViewType>(
    len: usize,
    nulls: Option<NullBuffer>,
    input: &mut &'a [u8],
    get: impl Fn(&mut &'a [u8]) -> Result<&'a T::Native>,
) -> Result<ArrayRef> {
    let mut builder = GenericByteViewBuilder::<T>::with_capacity(len);
    for row in 0..len {
        match &nulls {
            Some(nulls) if nulls.is_null(row) => builder.append_null(),
            _ => builder.append_value(get(input)?),
        }
    }
    Ok(Arc::new(builder.finish()))
}

//! A base as bytes, for checkpoints and for bulk loads in the log: its slots, then each column as it is held in memory.

use std::sync::Arc;

use weir_encoding::Encoded;
use weir_types::stored::{get_bytes, put_bytes, put_varint};
use weir_types::{Budget, Result, Type};

use super::{get_list, get_number, malformed};
use crate::GROUP_ROWS;
use crate::rows::{Base, Column, Shape};

/// LZ4 cannot do better than this, so a block that claims to is damaged.
const GREATEST_RATIO: usize = 256;

/// Writes the first `width` columns.
pub fn put_base(base: &Base, width: usize, out: &mut Vec<u8>) {
    put_slots(base, out);
    (0..width).for_each(|column| put_column(base.column(column), out));
}

pub fn get_base(shape: &Arc<Shape>, width: usize, input: &mut &[u8]) -> Result<Base> {
    let (len, slots) = get_slots(input)?;
    let column = |ty: &Type| get_column(*ty, len, &shape.budget, input);
    let columns = shape.types[..width].iter().map(column).collect::<Result<_>>()?;
    Ok(Base::new(shape, len, slots, columns))
}

/// The number of rows, and their slots.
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

pub fn put_column(column: &Column, out: &mut Vec<u8>) {
    column.encoded().write(out);
}

pub fn get_column(ty: Type, len: usize, budget: &Budget, input: &mut &[u8]) -> Result<Arc<Column>> {
    Ok(Column::of(Encoded::read(ty, len, input)?, budget))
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

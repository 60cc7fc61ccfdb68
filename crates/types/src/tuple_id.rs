//! The type `tid`: the place of a row. A value is a record of a block and an offset, which prints and sorts as one must.

use crate::{Result, Type, Value};

/// A row's number is spread over the two parts as if a block held this many.
pub const ROWS_IN_BLOCK: i64 = 256;

impl Value {
    pub fn tuple_id(row: i64) -> Value {
        from_parts((row / ROWS_IN_BLOCK) as u32, (row % ROWS_IN_BLOCK) as u16 + 1)
    }
}

pub(crate) fn parse(text: &str) -> Result<Value> {
    let parts = || {
        let (block, offset) = text.trim().strip_prefix('(')?.strip_suffix(')')?.split_once(',')?;
        let block = block.trim().parse::<i64>().ok().filter(|it| (i32::MIN.into()..=u32::MAX.into()).contains(it))?;
        Some(from_parts(block as u32, offset.trim().parse().ok()?))
    };
    parts().ok_or_else(|| crate::text::invalid_syntax(Type::TID, text))
}

pub(crate) fn read_binary(input: &mut &[u8]) -> Result<Value> {
    let block = u32::from_be_bytes(crate::binary::take(input)?);
    Ok(from_parts(block, u16::from_be_bytes(crate::binary::take(input)?)))
}

pub(crate) fn write_binary(parts: &[Value], out: &mut Vec<u8>) {
    let part = |at: usize| parts.get(at).and_then(Value::as_int).unwrap_or(0);
    out.extend((part(0) as u32).to_be_bytes());
    out.extend((part(1) as u16).to_be_bytes());
}

fn from_parts(block: u32, offset: u16) -> Value {
    Value::Record([Value::Int(block.into()), Value::Int(offset.into())].as_slice().into())
}

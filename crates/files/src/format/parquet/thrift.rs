//! Just enough of Thrift's compact protocol to see what a Parquet file claims before the library believes it.

use std::io::{self, Read};

/// Parquet's own structures nest less than half as deep.
const DEEPEST: usize = 16;

/// Hears of each item, with the numbers of the fields that lead to it.
pub(super) type Visit<'a> = &'a mut dyn FnMut(&[i64], Item) -> Option<()>;

pub(super) enum Item {
    /// A field starts, with this number for its type.
    Field(u8),
    Integer(i64),
    /// A structure ends.
    End,
}

/// `None` if it is malformed, or if `visit` says so.
pub(super) fn structure(bytes: &mut dyn Read, path: &mut Vec<i64>, visit: Visit<'_>) -> Option<()> {
    let mut field = 0i64;
    loop {
        let head = byte(bytes)?;
        if head & 15 == 0 {
            return visit(path, Item::End);
        }
        field = if head >> 4 == 0 { i64::from(signed(bytes)? as i16) } else { field + i64::from(head >> 4) };
        path.push(field);
        visit(path, Item::Field(head & 15))?;
        // A field that is a boolean has its value in its head.
        if head & 15 > 2 {
            value(head & 15, bytes, path, DEEPEST.checked_sub(path.len())?, visit)?;
        }
        path.pop();
    }
}

pub(super) fn byte(bytes: &mut dyn Read) -> Option<u8> {
    let mut one = [0];
    bytes.read_exact(&mut one).ok().map(|()| one[0])
}

pub(super) fn unsigned(bytes: &mut dyn Read) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let next = byte(bytes)?;
        number |= u64::from(next & 127) << shift;
        if next < 128 {
            return Some(number);
        }
    }
    None
}

pub(super) fn signed(bytes: &mut dyn Read) -> Option<i64> {
    unsigned(bytes).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

fn value(kind: u8, bytes: &mut dyn Read, path: &mut Vec<i64>, room: usize, visit: Visit<'_>) -> Option<()> {
    let skipped = match kind {
        1..=3 => 1,
        4..=6 => return visit(path, Item::Integer(signed(bytes)?)),
        7 => 8,
        8 => unsigned(bytes)?,
        9 | 10 => {
            let head = byte(bytes)?;
            let count = if head >> 4 == 15 { unsigned(bytes)? } else { (head >> 4).into() };
            return (0..count).try_for_each(|_| value(head & 15, bytes, path, room.checked_sub(1)?, visit));
        }
        12 => return structure(bytes, path, visit),
        _ => return None,
    };
    (io::copy(&mut bytes.take(skipped), &mut io::sink()).ok()? == skipped).then_some(())
}

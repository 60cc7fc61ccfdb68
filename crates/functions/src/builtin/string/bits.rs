//! Functions and operators of bit strings, whose values are texts of the digits 0 and 1.

use weir_types::{Result, Type, Value, error};

use super::edit::concatenate;
use super::slice::{overlay, substring};
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("||(left varbit, right varbit) -> varbit", |a, _| concatenate(&[a.text(0)?, a.text(1)?]))
        .about("Joins two bit strings.")
        .example("B'10' || B'011'", "10011"),
    scalar("&(left bit, right bit) -> bit", |a, _| combine(a.text(0)?, a.text(1)?, '&'))
        .about("Bitwise AND, of strings of one length.")
        .example("B'1100' & B'1010'", "1000"),
    scalar("|(left bit, right bit) -> bit", |a, _| combine(a.text(0)?, a.text(1)?, '|'))
        .about("Bitwise OR, of strings of one length.")
        .example("B'1100' | B'1010'", "1110"),
    scalar("#(left bit, right bit) -> bit", |a, _| combine(a.text(0)?, a.text(1)?, '#'))
        .about("Bitwise exclusive OR, of strings of one length.")
        .example("B'1100' # B'1010'", "0110"),
    scalar("~(bits bit) -> bit", |a, _| Ok(Value::Text(a.text(0)?.chars().map(|bit| digit(bit == '0')).collect())))
        .about("Bitwise NOT.")
        .example("~ B'110'", "001"),
    scalar("<<(bits bit, count int4) -> bit", |a, _| shifted(a.text(0)?, a.int(1)?))
        .about("Shifts left, keeping the length.")
        .example("B'10011' << 2", "01100"),
    scalar(">>(bits bit, count int4) -> bit", |a, _| shifted(a.text(0)?, -a.int(1)?))
        .about("Shifts right, keeping the length.")
        .example("B'10011' >> 2", "00100"),
    scalar("length|bit_length(bits bit) -> int4", |a, _| Ok(Value::Int(a.text(0)?.len() as i64)))
        .about("The number of bits.")
        .example("length(B'10011')", "5"),
    scalar("octet_length(bits bit) -> int4", |a, _| Ok(Value::Int(a.text(0)?.len().div_ceil(8) as i64)))
        .about("The number of bytes that the bits fill.")
        .example("octet_length(B'100110011')", "2"),
    scalar("bit_count(bits bit) -> int8", |a, _| Ok(Value::Int(a.text(0)?.matches('1').count() as i64)))
        .about("How many bits are set.")
        .example("bit_count(B'10011')", "3"),
    scalar("position(bits bit, part bit) -> int4", |a, _| {
        let bits = a.text(0)?;
        Ok(bits.find(a.text(1)?).filter(|_| !bits.is_empty()).map_or(0, |start| start as i64 + 1).into())
    })
    .about("Where a part first starts, or 0 if it is absent.")
    .example("position(B'01' IN B'10011')", "3"),
    scalar("substring(bits bit, start int4) -> bit", substring)
        .about("The bits from a place to the end.")
        .example("substring(B'10011' FROM 3)", "011"),
    scalar("substring(bits bit, start int4, count int4) -> bit", substring)
        .about("A number of bits from a place on.")
        .example("substring(B'10011' FROM 3 FOR 2)", "01"),
    scalar("overlay(bits bit, part bit, start int4) -> bit", overlay)
        .about("Writes a part over the bits from a place on.")
        .example("overlay(B'0000' PLACING B'11' FROM 2)", "0110"),
    scalar("overlay(bits bit, part bit, start int4, count int4) -> bit", overlay)
        .about("Replaces a number of bits from a place on.")
        .example("overlay(B'0000' PLACING B'11' FROM 2 FOR 1)", "01100"),
    scalar("get_bit(bits bit, index int4) -> int4", |a, _| {
        Ok(Value::Int((a.text(0)?.as_bytes()[index(a)?] & 1).into()))
    })
    .about("The bit at an index, which counts from 0 at the left.")
    .example("get_bit(B'010', 1)", "1"),
    scalar("set_bit(bits bit, index int4, bit int4) -> bit", set_bit)
        .about("Replaces the bit at an index, which counts from 0 at the left.")
        .example("set_bit(B'010', 0, 1)", "110"),
];

/// Applies the operator `&`, `|` or `#`.
pub fn combine(left: &str, right: &str, operator: char) -> Result<Value> {
    let (name, operation): (_, fn(u8, u8) -> u8) = match operator {
        '&' => ("AND", |left, right| left & right),
        '|' => ("OR", |left, right| left | right),
        _ => ("XOR", |left, right| left ^ right),
    };
    if left.len() != right.len() {
        return Err(error!(STRING_DATA_LENGTH_MISMATCH, "cannot {name} bit strings of different sizes"));
    }
    let bits = left.bytes().zip(right.bytes()).map(|(left, right)| digit(operation(left, right) & 1 == 1));
    Ok(Value::Text(bits.collect()))
}

/// The lowest bits of an integer, with its sign before them if there is room.
pub fn from_int(int: i64, length: u32) -> Value {
    Value::Text((0..length).rev().map(|place| digit(int >> place.min(63) & 1 == 1)).collect())
}

/// The integer whose lowest bits these are.
pub fn to_int(bits: &str, ty: Type) -> Result<Value> {
    let int = bits.bytes().fold(0i64, |int, bit| int << 1 | i64::from(bit & 1));
    match (ty, bits.len()) {
        (Type::Int4, ..=32) => Ok((int as i32).into()),
        (Type::Int8, ..=64) => Ok(int.into()),
        _ => Err(ty.out_of_range()),
    }
}

fn digit(is_set: bool) -> char {
    if is_set { '1' } else { '0' }
}

fn shifted(bits: &str, leftwards: i64) -> Result<Value> {
    let count = bits.len().min(leftwards.unsigned_abs() as usize);
    let zeros = "0".repeat(count);
    concatenate(&if leftwards < 0 { [&*zeros, &bits[..bits.len() - count]] } else { [&bits[count..], &*zeros] })
}

fn index(a: &[Value]) -> Result<usize> {
    let (last, index) = (a.text(0)?.len() as i64 - 1, a.int(1)?);
    let within = (0..=last).contains(&index).then_some(index as usize);
    within.ok_or_else(|| error!(ARRAY_SUBSCRIPT_ERROR, "bit index {index} out of valid range (0..{last})"))
}

fn set_bit(a: &[Value], _: &Call) -> Result<Value> {
    let (bits, index) = (a.text(0)?, index(a)?);
    let new @ 0..=1 = a.int(2)? else { return Err(error!(INVALID_PARAMETER_VALUE, "new bit must be 0 or 1")) };
    concatenate(&[&bits[..index], ["0", "1"][new as usize], &bits[index + 1..]])
}

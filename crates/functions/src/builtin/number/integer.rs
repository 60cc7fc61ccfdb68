//! Operators and functions of `smallint`, `integer` and `bigint`, computed in 64 bits and checked against the type.

use weir_types::{Result, Type, Value, division_by_zero};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("+(left int2|int4|int8, right int2|int4|int8) -> widest", |a, call| {
        checked(a.int(0)?.checked_add(a.int(1)?), call)
    })
    .about("Adds.")
    .example("2 + 3", "5"),
    scalar("-(left int2|int4|int8, right int2|int4|int8) -> widest", |a, call| {
        checked(a.int(0)?.checked_sub(a.int(1)?), call)
    })
    .about("Subtracts.")
    .example("2 - 3", "-1"),
    scalar("*(left int2|int4|int8, right int2|int4|int8) -> widest", |a, call| {
        checked(a.int(0)?.checked_mul(a.int(1)?), call)
    })
    .about("Multiplies.")
    .example("2 * 3", "6"),
    scalar("/(left int2|int4|int8, right int2|int4|int8) -> widest", |a, call| {
        checked(a.int(0)?.checked_div(divisor(a)?), call)
    })
    .about("Divides, truncating towards zero.")
    .example("-7 / 2", "-3"),
    scalar("%(left int2|int4|int8, right same) -> first", remainder)
        .about("The remainder of a division, with the sign of the dividend.")
        .example("-7 % 2", "-1"),
    scalar("mod(dividend int2|int4|int8, divisor same) -> first", remainder)
        .about("The remainder of a division, with the sign of the dividend.")
        .example("mod(9, 4)", "1"),
    scalar("-(value int2|int4|int8) -> first", |a, call| checked(a.int(0)?.checked_neg(), call))
        .about("Negates.")
        .example("-(1 + 1)", "-2"),
    scalar("+(value int2|int4|int8|float4|float8|numeric) -> first", |a, _| a.value(0).cloned())
        .about("The number itself.")
        .example("+(1 + 1)", "2"),
    scalar("abs|@(value int2|int4|int8) -> first", |a, call| checked(a.int(0)?.checked_abs(), call))
        .about("The absolute value.")
        .example("abs(-17)", "17"),
    scalar("gcd(left int4|int8, right same) -> first", |a, call| {
        checked(gcd(a.int(0)?, a.int(1)?).try_into().ok(), call)
    })
    .about("The greatest common divisor.")
    .example("gcd(84, 36)", "12"),
    scalar("lcm(left int4|int8, right same) -> first", |a, call| checked(lcm(a.int(0)?, a.int(1)?), call))
        .about("The least common multiple.")
        .example("lcm(4, 6)", "12"),
    scalar("&(left int2|int4|int8, right same) -> first", |a, _| Ok((a.int(0)? & a.int(1)?).into()))
        .about("Bitwise AND.")
        .example("12 & 10", "8"),
    scalar("|(left int2|int4|int8, right same) -> first", |a, _| Ok((a.int(0)? | a.int(1)?).into()))
        .about("Bitwise OR.")
        .example("12 | 10", "14"),
    scalar("#(left int2|int4|int8, right same) -> first", |a, _| Ok((a.int(0)? ^ a.int(1)?).into()))
        .about("Bitwise exclusive OR.")
        .example("12 # 10", "6"),
    scalar("~(value int2|int4|int8) -> first", |a, _| Ok((!a.int(0)?).into()))
        .about("Bitwise NOT.")
        .example("~ 1", "-2"),
    scalar("<<(value int2|int4|int8, bits int4) -> first", shift_left)
        .about("Shifts left, dropping the bits that leave the type.")
        .example("1 << 4", "16"),
    scalar(">>(value int2|int4|int8, bits int4) -> first", |a, call| Ok((a.int(0)? >> distance(a, call)?).into()))
        .about("Shifts right, keeping the sign.")
        .example("-8 >> 2", "-2"),
    scalar("to_hex(value int4|int8) -> text", to_hex)
        .about("The hexadecimal digits, in two's complement.")
        .example("to_hex(-256)", "ffffff00"),
];

#[inline]
fn checked(result: Option<i64>, call: &Call) -> Result<Value> {
    Ok(Value::Int(call.ty.check_int(result.ok_or_else(|| call.ty.out_of_range())?)?))
}

fn divisor(a: &[Value]) -> Result<i64> {
    Some(a.int(1)?).filter(|divisor| *divisor != 0).ok_or_else(division_by_zero)
}

fn remainder(a: &[Value], _: &Call) -> Result<Value> {
    Ok(a.int(0)?.wrapping_rem(divisor(a)?).into())
}

fn gcd(left: i64, right: i64) -> u64 {
    let (mut left, mut right) = (left.unsigned_abs(), right.unsigned_abs());
    while right != 0 {
        (left, right) = (right, left % right);
    }
    left
}

fn lcm(left: i64, right: i64) -> Option<i64> {
    let reduced = left.unsigned_abs().checked_div(gcd(left, right)).unwrap_or(0);
    reduced.checked_mul(right.unsigned_abs())?.try_into().ok()
}

/// PostgreSQL leaves the distance to the processor, which takes it modulo the width of the register.
fn distance(a: &[Value], call: &Call) -> Result<i64> {
    Ok(a.int(1)? & if call.ty == Type::Int8 { 63 } else { 31 })
}

fn shift_left(a: &[Value], call: &Call) -> Result<Value> {
    let shifted = a.int(0)? << distance(a, call)?;
    Ok(match call.ty {
        Type::Int2 => (shifted as i16).into(),
        Type::Int4 => (shifted as i32).into(),
        _ => shifted.into(),
    })
}

fn to_hex(a: &[Value], call: &Call) -> Result<Value> {
    let bits = if call.types == [Type::Int4] { a.int(0)? & 0xffff_ffff } else { a.int(0)? };
    Ok(format!("{bits:x}").into())
}

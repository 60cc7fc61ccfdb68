//! The steps of simple aggregates, as functions of a state and a value.

use weir_types::{Numeric, Result, Type, Value, error};

use crate::builtin::number::float::narrow;
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("int4inc(count int4) -> int4", |a, call| plus(a, 1, call)).about("Adds one.").example("int4inc(1)", "2"),
    scalar("int8inc(count int8) -> int8", |a, call| plus(a, 1, call)).about("Adds one.").example("int8inc(1)", "2"),
    scalar("int8dec(count int8) -> int8", |a, call| plus(a, -1, call)).about("Takes one.").example("int8dec(1)", "0"),
    scalar("int8inc_any(count int8, value any) -> int8", |a, call| plus(a, 1, call))
        .about("Counts a value.")
        .example("int8inc_any(1, true)", "2"),
    scalar("int8dec_any(count int8, value any) -> int8", |a, call| plus(a, -1, call))
        .about("Takes a value out of a count.")
        .example("int8dec_any(1, true)", "0"),
    scalar("numeric_inc(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.add(&Numeric::ONE)?.into()))
        .about("Adds one.")
        .example("numeric_inc(1.5)", "2.5"),
    scalar("int2_sum|int4_sum(sum int8, value int4) -> int8", |a, call| match (a.value(0)?, a.value(1)?) {
        (Value::Null, known) | (known, Value::Null) => Ok(known.clone()),
        _ => plus(a, a.int(1)?, call),
    })
    .sees_nulls()
    .about("Adds, passing over a null.")
    .example("int4_sum(NULL, 2)", "2"),
    scalar("booland_statefunc(left bool, right bool) -> bool", |a, _| Ok((a.bool(0)? && a.bool(1)?).into()))
        .about("Whether both are true; null if either is null.")
        .example("booland_statefunc(true, false)", "f"),
    scalar("boolor_statefunc(left bool, right bool) -> bool", |a, _| Ok((a.bool(0)? || a.bool(1)?).into()))
        .about("Whether either is true; null if either is null.")
        .example("boolor_statefunc(true, false)", "t"),
    scalar("int2_avg_accum|int4_avg_accum(state int8[], value int4) -> int8[]", |a, _| {
        let [count, sum] = state(a.array(0)?, Value::as_int)?;
        Ok(vec![Value::Int(count.wrapping_add(1)), sum.wrapping_add(a.int(1)?).into()].into())
    })
    .about("Adds a value to a count and a sum.")
    .example("int4_avg_accum('{1,5}', 2)", "{2,7}"),
    scalar("int8_avg(state int8[]) -> numeric", |a, _| match state(a.array(0)?, Value::as_int)? {
        [0, _] => Ok(Value::Null),
        [count, sum] => Ok(Numeric::from(sum).div(&count.into())?.into()),
    })
    .about("The mean, from a count and a sum.")
    .example("int8_avg('{2,7}')", "3.5000000000000000"),
    scalar("float4_accum|float8_accum(state float8[], value float8) -> float8[]", |a, _| {
        let value = a.float(1)?;
        combine(state(a.array(0)?, Value::as_f64)?, [1.0, value, if value.is_finite() { 0.0 } else { f64::NAN }])
    })
    .about("Adds a value to a count, a sum, and a sum of squared distances from the mean.")
    .example("float8_accum('{1,2,0}', 4)", "{2,6,2}"),
    scalar("float8_combine(left float8[], right float8[]) -> float8[]", |a, _| {
        combine(state(a.array(0)?, Value::as_f64)?, state(a.array(1)?, Value::as_f64)?)
    })
    .about("Joins two states of float8_accum.")
    .example("float8_combine('{1,2,0}', '{1,4,0}')", "{2,6,2}"),
    scalar("float8_avg(state float8[]) -> float8", |a, _| {
        let [count, sum, _] = state(a.array(0)?, Value::as_f64)?;
        Ok((count != 0.0).then(|| sum / count).into())
    })
    .about("The mean, from a state of float8_accum.")
    .example("float8_avg('{2,6,2}')", "3"),
];

fn plus(a: &[Value], more: i64, call: &Call) -> Result<Value> {
    Ok(call.ty.check_int(a.int(0)?.checked_add(more).ok_or_else(|| call.ty.out_of_range())?)?.into())
}

fn state<T, const N: usize>(items: &[Value], read: fn(&Value) -> Option<T>) -> Result<[T; N]> {
    let numbers = items.iter().map(read).collect::<Option<Vec<T>>>().and_then(|all| all.try_into().ok());
    numbers.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "the state must be an array of {N} numbers"))
}

fn combine(left: [f64; 3], right: [f64; 3]) -> Result<Value> {
    let count = left[0] + right[0];
    let gap = left[1] / left[0] - right[1] / right[0];
    let between = if left[0] == 0.0 || right[0] == 0.0 { 0.0 } else { left[0] * right[0] * gap * gap / count };
    let is_infinite = left[1].is_infinite() || right[1].is_infinite();
    let squares = if is_infinite { f64::NAN } else { left[2] + right[2] + between };
    let all = [count, left[1] + right[1], squares].map(|number| narrow(number, Type::Float8, is_infinite, true));
    all.into_iter().collect::<Result<Vec<_>>>().map(Value::from)
}

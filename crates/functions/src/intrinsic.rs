//! The functions behind syntax: rows, fields, subscripts, the checks of domains, event time.
//!
//! To an engine each is a call like any other. None is in the registry: the binder chooses it, and works out its types.

use std::sync::LazyLock;

use weir_types::{Array, Error, Result, Timestamp, Value, error};

use crate::arguments::check_size;
use crate::builtin::quality::{profile::Profile, suggestion};
use crate::builtin::{identify, subscript};
use crate::{Arguments, Body, Call, Example, Function, FunctionRef, Grid, Volatility, time_value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// `(fields...)`
    Row,
    /// `(record, position)`
    Field,
    /// `(record, position, value)`. A null record counts as one of nulls.
    SetField,
    /// `(record, is_null)`: whether all fields are null, or none is.
    FieldsNull,
    Element,
    Slice,
    SetElement,
    SetSlice,
    /// `(arrays)`: the rows of an array with one more dimension.
    Stack,
    /// `(passed, domain, constraint, schema, name)`: false, or an error if the test failed. With no constraint it is
    /// `NOT NULL`.
    Violation,
    /// `(value, violation)`: the value.
    Checked,
    /// `(name or number)`: the cast to a `regclass` or one of its kin.
    Identify,
    /// `(value)`: a table of one row.
    Once,
    /// `(sequence)`: the next value of an identity column, which takes no privilege on its sequence.
    NextIdentity,
    /// `(row id)`: its `ctid`.
    TupleId,
    /// `(row id, rows in a unit, percentage, seed)`: whether `TABLESAMPLE` takes the row.
    Sampled,
    /// `(time, interval)` or `(integer, integer)`: their sum, with days of 24 hours. A time out of range is infinite.
    Shifted,
    /// `(values...)`: the least, or null if any is.
    Lowest,
    /// `(time, slide, size, zone)`: the start of the first window that ends after the time.
    FirstWindow,
    /// As `now()`.
    Now,
    /// `(stream)`. Only an engine knows these three, from its snapshot.
    StreamWatermark,
    StreamClock,
    StreamOffset,
    /// `(value, column name)`: the aggregate that describes a column.
    Profile,
    /// `(terms, start, column)`: the `CREATE EXPECTATION` for the terms that it has found.
    Suggestion,
    /// `()`: true. It marks a plan that depends on what an expectation says now.
    Violations,
    /// `(condition)`: whether it is false, or fails on a value. Only an engine sees the failure.
    Breaks,
    /// `(matcher, record, threshold, limit)` and `(matcher, margin, limit)`. Only a connection can give their rows.
    FindMatches,
    DoubtfulMatches,
    /// The rows of a full-text index. `weir_plan::Search` has its arguments.
    Search,
}

/// In the order of [`Intrinsic`]: the name in a plan, whether it is strict, and the body.
const BODIES: [(&str, bool, Body); 30] = [
    ("ROW", false, Body::Scalar(row)),
    ("field", true, Body::Scalar(field)),
    ("set_field", false, Body::Scalar(set_field)),
    ("fields_null", false, Body::Scalar(fields_null)),
    ("element", true, Body::Scalar(subscript::element)),
    ("slice", true, Body::Scalar(subscript::slice)),
    ("set_element", false, Body::Scalar(subscript::set_element)),
    ("set_slice", false, Body::Scalar(subscript::set_slice)),
    ("stack", true, Body::Scalar(|a, _| Array::stack(a.array(0)?).map(Value::Array))),
    ("violation", false, Body::Scalar(violation)),
    ("checked", false, Body::Scalar(|a, _| a.value(0).cloned())),
    ("identify", true, Body::Scalar(identify)),
    ("once", false, Body::Table(|a, _| Ok(Box::new(std::iter::once(a.value(0).cloned()))))),
    ("nextval", true, Body::Scalar(|a, call| call.context.next_identity(a.int(0)? as u32).map(Value::from))),
    ("ctid", true, Body::Scalar(|a, _| Ok(Value::tuple_id(a.int(0)?)))),
    ("sampled", false, Body::Scalar(sampled)),
    ("shifted", true, Body::Scalar(shifted)),
    ("lowest", true, Body::Scalar(|a, _| Ok(a.iter().min().cloned().into()))),
    ("first_window", false, Body::Scalar(first_window)),
    ("now", true, Body::Scalar(|_, call| Ok(Value::TimestampTz(call.context.locale().now)))),
    ("stream_watermark", true, Body::Scalar(no_snapshot)),
    ("stream_clock", true, Body::Scalar(no_snapshot)),
    ("stream_offset", true, Body::Scalar(no_snapshot)),
    ("profile", false, Body::Aggregate { plain: Profile::start, retractable: None }),
    ("profile", true, Body::Scalar(suggestion::statement)),
    ("violations", true, Body::Scalar(|_, _| Ok(true.into()))),
    ("breaks", true, Body::Scalar(|a, _| Ok((!a.bool(0)?).into()))),
    ("find_matches", false, Body::Table(|_, _| Err(Error::unsupported("find_matches outside a connection")))),
    ("doubtful_matches", false, Body::Table(|_, _| Err(Error::unsupported("doubtful_matches outside a connection")))),
    ("search", false, Body::Table(|_, _| Err(Error::unsupported("search outside a statement")))),
];

impl Intrinsic {
    pub fn function(self) -> FunctionRef {
        static ALL: LazyLock<Vec<FunctionRef>> = LazyLock::new(|| {
            let function = |(at, (name, strict, body))| {
                let volatility = match at {
                    _ if at == Intrinsic::Identify as usize || at >= Intrinsic::Now as usize => Volatility::Stable,
                    _ if at == Intrinsic::NextIdentity as usize => Volatility::Volatile,
                    _ => Volatility::Immutable,
                };
                let (parameters, returns, example) = (Vec::new(), Vec::new(), Example { sql: "", result: "" });
                Function {
                    name,
                    parameters,
                    returns,
                    strict,
                    volatility,
                    description: "",
                    example,
                    body,
                    consults: &[],
                    model_use: None,
                    model: None,
                    omitted: 0,
                }
            };
            BODIES.into_iter().enumerate().map(function).map(FunctionRef::from).collect()
        });
        ALL[self as usize].clone()
    }
}

fn shifted(a: &[Value], call: &Call) -> Result<Value> {
    let Some(by) = a.value(1)?.as_interval().map(|interval| interval.span()) else {
        return Ok(a.int(0)?.saturating_add(a.int(1)?).into());
    };
    let time = match a.value(0)? {
        Value::Date(date) => date.to_timestamp()?,
        other => other.as_timestamp().ok_or_else(|| Error::internal("only a time can be shifted"))?,
    };
    let beyond = if by < 0 { Timestamp::NEG_INFINITY } else { Timestamp::INFINITY };
    let time = if time.is_finite() { Timestamp::checked(i128::from(time.0) + by).unwrap_or(beyond) } else { time };
    Ok(if matches!(a.value(0)?, Value::Date(_)) { Value::Date(time.date()) } else { time_value(time, call.ty) })
}

fn first_window(a: &[Value], call: &Call) -> Result<Value> {
    let Some(time) = a.value(0)?.as_timestamp() else { return Ok(Value::Null) };
    Ok(time_value(Grid::new(&a[1..])?.first_start(time)?, call.ty))
}

fn no_snapshot(_: &[Value], _: &Call) -> Result<Value> {
    Err(Error::unsupported("KEEP or EMIT ON WINDOW CLOSE in this place"))
}

fn sampled(a: &[Value], _: &Call) -> Result<Value> {
    let percentage = match a.value(2)? {
        Value::Float4(percentage) if (0.0..=100.0).contains(percentage) => f64::from(*percentage),
        Value::Null => return Err(error!(INVALID_TABLESAMPLE_ARGUMENT, "TABLESAMPLE parameter cannot be null")),
        _ => return Err(error!(INVALID_TABLESAMPLE_ARGUMENT, "sample percentage must be between 0 and 100")),
    };
    if a.value(3)?.is_null() {
        return Err(error!(INVALID_TABLESAMPLE_REPEAT, "TABLESAMPLE REPEATABLE parameter cannot be null"));
    }
    // Each round spreads every bit over the whole word.
    let mix = |bits: u64| {
        (0..3).fold(bits, |bits, _| (bits ^ bits >> 31).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    };
    let draw = mix(mix(a.float(3)?.to_bits()) ^ (a.int(0)? / a.int(1)?) as u64) >> 11;
    Ok((draw as f64 / (1u64 << 53) as f64 * 100.0 < percentage).into())
}

fn row(a: &[Value], call: &Call) -> Result<Value> {
    call.reserve(size_of_val(a) + a.iter().map(Value::heap_size).sum::<usize>())?;
    check_size(longest_text(a))?;
    Ok(Value::Record(a.into()))
}

/// Printing cannot fail, and may double a text at each level of nesting. So what could not be printed is never made,
/// which also bounds the depth of records whose shape is unknown.
fn longest_text(values: &[Value]) -> usize {
    let longest = |value: &Value| match value.as_record().or(value.as_array()) {
        Some(inner) => longest_text(inner).saturating_mul(2),
        None => value.heap_size(),
    };
    values.iter().map(longest).fold(size_of::<Value>(), usize::saturating_add)
}

fn field(a: &[Value], _: &Call) -> Result<Value> {
    let position = a.int(1)? as usize;
    Ok(a.value(0)?.as_record().and_then(|fields| fields.get(position)).cloned().into())
}

fn set_field(a: &[Value], call: &Call) -> Result<Value> {
    let (old, position, new) = (a.value(0)?.as_record().unwrap_or_default(), a.int(1)? as usize, a.value(2)?);
    let value = |at| if at == position { new.clone() } else { old.get(at).cloned().into() };
    row(&Vec::from_iter((0..call.ty.fields().unwrap_or_default().len()).map(value)), call)
}

fn fields_null(a: &[Value], _: &Call) -> Result<Value> {
    let wanted = a.bool(1)?;
    Ok(a.value(0)?.as_record().map_or(wanted, |fields| fields.iter().all(|field| field.is_null() == wanted)).into())
}

fn violation(a: &[Value], _: &Call) -> Result<Value> {
    if a.value(0)?.as_bool() != Some(false) {
        return Ok(false.into());
    }
    let domain = a.text(1)?;
    let [constraint, schema, name] = [a.value(2)?, a.value(3)?, a.value(4)?].map(|it| it.as_str().map(str::to_owned));
    let mut error = match &constraint {
        None => error!(NOT_NULL_VIOLATION, "domain {domain} does not allow null values"),
        Some(check) => error!(CHECK_VIOLATION, "value for domain {domain} violates check constraint \"{check}\""),
    };
    (error.constraint, error.schema, error.data_type) = (constraint, schema, name);
    Err(error)
}

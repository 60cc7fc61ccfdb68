//! From the arrays that the library reads to those that Weir has for their types.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Decimal256Type, Int64Type};
use arrow_array::{Array, ArrayRef, Int64Array, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, TimeUnit};
use weir_types::arrow::{ColumnBuilder, ColumnReader, data_type};
use weir_types::json::{Jsonb, Raw, write_string};
use weir_types::{
    Budget, Date, Interval, Locale, MICROS_PER_DAY, Numeric, Result, Timestamp, Type, Uuid, Value, error,
};

use super::guard::damaged;
use super::schema::Form;
use crate::format::json::check_keys;
use crate::write::json::write_value;

/// That of 1970-01-01.
const JULIAN_EPOCH: i128 = 2_440_588;

pub(super) struct Conversion {
    pub may_round: bool,
    pub budget: Budget,
    pub max_bytes: u64,
}

impl Conversion {
    pub fn column(&self, array: &ArrayRef, form: &Form) -> Result<ArrayRef> {
        let ty = form.ty();
        if let (Form::Scalar(_), Some(column)) = (form, self.at_once(array, ty)?) {
            return Ok(column);
        }
        let mut builder = ColumnBuilder::new(ty, array.len());
        for value in self.values(array, form)? {
            builder.push(&match value {
                Value::Json(text) if ty == Type::Jsonb => jsonb(&text)?,
                value => value,
            });
        }
        Ok(builder.finish())
    }

    /// For the types that need no look at each value as a [`Value`].
    fn at_once(&self, array: &ArrayRef, ty: Type) -> Result<Option<ArrayRef>> {
        let target = data_type(ty);
        Ok(Some(match (array.data_type(), ty) {
            (DataType::Null, _) => new_null_array(&target, array.len()),
            (_, Type::Bool | Type::Int2 | Type::Int4 | Type::Int8 | Type::Float4 | Type::Float8 | Type::Bytea)
            | (DataType::UInt64, _) => cast(array, &target)?,
            (_, Type::Text) => {
                let texts = cast(array, &target)?;
                let has_zero = |bytes: &[u8]| memchr::memchr(0, bytes).is_some();
                if texts.as_string_view().iter().flatten().any(|text| has_zero(text.as_bytes())) {
                    return Err(zero_byte());
                }
                texts
            }
            (DataType::Decimal128(precision, _), _) if target != DataType::BinaryView => {
                let decimals = array.as_primitive::<Decimal128Type>();
                decimals.validate_decimal_precision(*precision).map_err(|_| ty.out_of_range())?;
                cast(array, &target)?
            }
            (DataType::Date32, _) => {
                let check = |days: i32| match days {
                    i32::MAX => Ok(Date::INFINITY.0),
                    _ if days <= -i32::MAX => Ok(Date::NEG_INFINITY.0),
                    _ => Date(0).add_days(days.into()).map(|date| date.0),
                };
                Arc::new(array.as_primitive::<Date32Type>().try_unary::<_, Date32Type, _>(check)?)
            }
            (DataType::Date64, _) => {
                let days = |millis: i64| match millis % (MICROS_PER_DAY / 1000) {
                    0 => Date(0).add_days(millis / (MICROS_PER_DAY / 1000)).map(|date| date.0),
                    _ => Err(damaged("a date has a time of day")),
                };
                Arc::new(integers(array)?.try_unary::<_, Date32Type, _>(days)?)
            }
            (DataType::Time32(unit) | DataType::Time64(unit), _) => {
                let time = |count: i64| match self.micros(count.into(), *unit)? {
                    micros if (0..=MICROS_PER_DAY.into()).contains(&micros) => Ok(micros as i64),
                    _ => Err(error!(DATETIME_FIELD_OVERFLOW, "time out of range")),
                };
                relabeled(integers(array)?.try_unary(time)?, target)?
            }
            (DataType::Timestamp(unit, _), _) => {
                let instant = |count: i64| match count {
                    i64::MAX => Ok(Timestamp::INFINITY.0),
                    _ if count <= -i64::MAX => Ok(Timestamp::NEG_INFINITY.0),
                    _ => Timestamp::checked(self.micros(count.into(), *unit)?).map(|at| at.0),
                };
                relabeled(integers(array)?.try_unary(instant)?, target)?
            }
            _ => return Ok(None),
        }))
    }

    /// What is to be `jsonb` and has parts comes as `json`, to be parsed once.
    fn values(&self, array: &ArrayRef, form: &Form) -> Result<Vec<Value>> {
        // The rows of a column may share one long string, and each value has its own copy.
        let views = array.as_string_view_opt().map(|it| it.views()).or(array.as_binary_view_opt().map(|it| it.views()));
        let bytes: u64 = views.into_iter().flatten().map(|view| u64::from(*view as u32)).sum();
        if bytes > self.max_bytes {
            return Err(crate::unpack::too_large(self.max_bytes));
        }
        let _memory = self.budget.reserve(3 * bytes as usize)?;
        let each = |value: &dyn Fn(usize) -> Result<Value>| {
            (0..array.len()).map(|row| if array.is_null(row) { Ok(Value::Null) } else { value(row) }).collect()
        };
        let range = |offsets: &[i32], row: usize| offsets[row] as usize..offsets[row + 1] as usize;
        let locale = &Locale::default();
        match form {
            Form::Scalar(ty) => match self.at_once(array, *ty)? {
                Some(column) => {
                    ColumnReader::new(&column, *ty).map(|it| (0..it.len()).map(|row| it.get(row)).collect())
                }
                None if let DataType::Duration(unit) = array.data_type() => {
                    let counts = integers(array)?;
                    each(&|row| {
                        let micros = self.micros(counts.value(row).into(), *unit)?.try_into();
                        Ok(Value::Interval(Interval::from_micros(micros.map_err(|_| ty.out_of_range())?)))
                    })
                }
                None => each(&|row| scalar(array, row, *ty, locale)),
            },
            Form::Int96 => each(&|row| {
                let [low, high, day] = words(array, row);
                let nanos = i128::from((u64::from(high) << 32 | u64::from(low)) as i64);
                let midnight = (i128::from(day as i32) - JULIAN_EPOCH) * i128::from(MICROS_PER_DAY);
                Timestamp::checked(midnight + self.micros(nanos, TimeUnit::Nanosecond)?).map(Value::Timestamp)
            }),
            Form::Interval => each(&|row| {
                let [months, days, millis] = words(array, row);
                Ok(Value::Interval(Interval::new(months as i32, days as i32, i64::from(millis) * 1000)))
            }),
            Form::List(item) => {
                let (lists, ty) = (array.as_list::<i32>(), item.ty());
                let items = self.values(lists.values(), item)?;
                each(&|row| {
                    let list = Value::Array(items[range(lists.offsets(), row)].into());
                    if !item.is_nested() {
                        return Ok(list);
                    }
                    let mut text = Vec::new();
                    write_value(&list, ty, locale, &mut text);
                    Ok(json(&text))
                })
            }
            Form::Map(pair) => {
                let maps = array.as_map();
                let (keys, values) = (self.values(maps.keys(), &pair[0])?, self.values(maps.values(), &pair[1])?);
                each(&|row| Ok(object(range(maps.offsets(), row).map(|at| (keys[at].to_string(), &values[at])))))
            }
            Form::Struct(fields) => {
                let parts = array.as_struct().columns().iter().zip(fields);
                let parts = parts.map(|(part, (_, form))| self.values(part, form)).collect::<Result<Vec<_>>>()?;
                each(&|row| Ok(object(fields.iter().zip(&parts).map(|((name, _), part)| (name, &part[row])))))
            }
        }
    }

    fn micros(&self, count: i128, unit: TimeUnit) -> Result<i128> {
        Ok(match unit {
            TimeUnit::Second => count * 1_000_000,
            TimeUnit::Millisecond => count * 1000,
            TimeUnit::Microsecond => count,
            TimeUnit::Nanosecond if self.may_round || count % 1000 == 0 => (count + 500).div_euclid(1000),
            TimeUnit::Nanosecond => {
                return Err(error!(DATA_EXCEPTION, "a value has nanoseconds, and Weir keeps microseconds")
                    .with_hint("To round it, give the option round = true."));
            }
        })
    }
}

fn scalar(array: &ArrayRef, row: usize, ty: Type, locale: &Locale) -> Result<Value> {
    match array.data_type() {
        DataType::Utf8View => match array.as_string_view().value(row) {
            text if text.contains('\0') => Err(zero_byte()),
            text if ty == Type::Jsonb => jsonb(text),
            text => Value::parse(text, ty, locale),
        },
        DataType::Decimal256(_, scale) => {
            let digits = array.as_primitive::<Decimal256Type>().value(row);
            Value::Numeric(Numeric::parse(&format!("{digits}e-{scale}"))?).fit(ty, false)
        }
        DataType::FixedSizeBinary(16) => {
            Ok(Value::Uuid(Uuid(array.as_fixed_size_binary().value(row).try_into().map_err(damaged)?)))
        }
        other => Err(damaged(format_args!("a column of {ty} holds {other}"))),
    }
}

fn jsonb(text: &str) -> Result<Value> {
    let parsed = Jsonb::parse(text)?;
    check_keys(Raw::new(text).text()).map(|()| Value::Jsonb(parsed))
}

fn object<'a>(members: impl Iterator<Item = (impl AsRef<str>, &'a Value)>) -> Value {
    let (mut text, locale) = (vec![b'{'], Locale::default());
    for (key, value) in members {
        text.extend((text.len() > 1).then_some(b','));
        write_string(key.as_ref(), &mut text);
        text.push(b':');
        write_value(value, Type::Unknown, &locale, &mut text);
    }
    text.push(b'}');
    json(&text)
}

fn json(text: &[u8]) -> Value {
    Value::Json(String::from_utf8_lossy(text).as_ref().into())
}

fn words(array: &ArrayRef, row: usize) -> [u32; 3] {
    let (words, _) = array.as_fixed_size_binary().value(row).as_chunks();
    [0, 1, 2].map(|at| u32::from_le_bytes(words[at]))
}

fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() }).map_err(damaged)
}

/// The counts that an array of times holds.
fn integers(array: &ArrayRef) -> Result<Int64Array> {
    let is_narrow = matches!(array.data_type(), DataType::Time32(_));
    let array = if is_narrow { &cast(array, &DataType::Int32)? } else { array };
    Ok(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone())
}

fn relabeled(counts: Int64Array, data_type: DataType) -> Result<ArrayRef> {
    counts.into_data().into_builder().data_type(data_type).build().map(arrow_array::make_array).map_err(damaged)
}

fn zero_byte() -> weir_types::Error {
    error!(CHARACTER_NOT_IN_REPERTOIRE, "a text has a zero byte")
}

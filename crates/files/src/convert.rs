//! From cells to a column of a type. A value that the type would change is an error, unless the option `round` is set.

use std::sync::Arc;

use arrow_array::Int64Array;
use arrow_buffer::NullBuffer;
use weir_types::arrow::{ArrayRef, ColumnBuilder, Field};
use weir_types::json::{self, Jsonb, Raw};
use weir_types::{
    Array, Category, Error, Locale, MICROS_PER_SECOND, Numeric, Result, Time, Timestamp, Type, Value, error,
};

use crate::Options;
use crate::grid::{Cell, Grid, Kind};
use crate::spelling::{Day, Decimal, Moment, Number, Truth, is_null_marker, plain_integer, special_number, trimmed};
use crate::tally::Rule;

pub(crate) struct Converter<'a> {
    pub rule: Rule,
    pub options: &'a Options,
    pub locale: &'a Locale,
    pub scratch: String,
}

impl Converter<'_> {
    /// A value that fails is null in it, and goes to `failed` with its row.
    pub fn column(&mut self, grid: &Grid, cells: &[Cell], failed: &mut dyn FnMut(usize, Error)) -> ArrayRef {
        let (ty, rows) = (self.rule.ty.plain(), grid.rows.len());
        if ty == Type::Int8
            && self.options.null.is_none()
            && cells.len() == rows
            && let Some(column) = plain_integers(grid, cells)
        {
            return column;
        }
        let mut builder = ColumnBuilder::new(ty, rows);
        // These two cut a text in silence.
        if matches!(ty, Type::Name | Type::Letter) {
            for (row, cell) in cells.iter().enumerate() {
                let text = (!self.is_null(grid, *cell)).then(|| grid.get(*cell));
                let value = text.map_or(Ok(Value::Null), |text| {
                    let value = Value::parse(text, ty, self.locale)?;
                    self.check_kept(value.to_text(self.locale) == text, ty).map(|()| value)
                });
                builder.push(&value.unwrap_or_else(|error| (failed(row, error), Value::Null).1));
            }
        } else if ty.category() == Category::String {
            let field = |cell: &Cell| (!self.is_null(grid, *cell)).then_some(cell.start..cell.end);
            let fields: Vec<Field> = cells.iter().map(field).collect();
            while let Err(error) = builder.extend_text(&grid.text, &fields[builder.len()..], self.locale) {
                failed(builder.len(), error);
                builder.push(&Value::Null);
            }
        } else {
            let is_integer = matches!(ty, Type::Int2 | Type::Int4 | Type::Int8) && self.options.null.is_none();
            for (row, cell) in cells.iter().enumerate() {
                let value = match is_integer.then(|| plain_integer(grid.bytes(*cell))).flatten() {
                    Some(integer) => ty.check_int(integer).map(Value::Int),
                    None if self.is_null(grid, *cell) => Ok(Value::Null),
                    None => self.value(grid.get(*cell), cell.kind, ty),
                };
                builder.push(&value.unwrap_or_else(|error| (failed(row, error), Value::Null).1));
            }
        }
        (cells.len()..rows).for_each(|_| builder.push(&Value::Null));
        builder.finish()
    }

    /// In a column of any type.
    #[inline]
    fn is_null(&self, grid: &Grid, cell: Cell) -> bool {
        match (cell.kind, &self.options.null) {
            (Kind::Null, _) => true,
            (Kind::Quoted, _) => false,
            (_, Some(marker)) => grid.get(cell) == marker,
            (kind, None) => {
                self.rule.is_dump && kind == Kind::Bare && cell.end - cell.start == 2 && grid.bytes(cell) == b"\\N"
            }
        }
    }

    fn value(&mut self, written: &str, kind: Kind, ty: Type) -> Result<Value> {
        let text = trimmed(written);
        let value = match ty {
            Type::Json | Type::Jsonb
                if matches!(kind, Kind::Text | Kind::Element | Kind::Moment)
                    && (self.rule.has_strings || json::parse(text).is_err()) =>
            {
                return Ok(if ty == Type::Json {
                    Value::Json(json::quote(written).into())
                } else {
                    Value::Jsonb(Jsonb::string(written))
                });
            }
            _ if text.is_empty() || self.options.null.as_deref() == Some(text) => return Ok(Value::Null),
            Type::Int2 | Type::Int4 | Type::Int8 | Type::Numeric(_) | Type::Float4 | Type::Float8 => {
                self.number(text, kind, ty)
            }
            Type::Date | Type::Time(_) | Type::Timestamp(_) | Type::TimestampTz(_) => self.moment(text, kind, ty),
            Type::Bool => {
                let plain = || {
                    ["on", "off", "1", "0"]
                        .iter()
                        .position(|word| text.eq_ignore_ascii_case(word))
                        .map(|at| at % 2 == 0)
                };
                Truth::parse(text).map(|truth| truth.value).or_else(plain).map(Value::Bool).ok_or_else(|| misfit(ty))
            }
            Type::Array(element) if kind == Kind::Json => self.array(Raw::new(text), element.plain(), 1),
            Type::Money => Value::parse(text, ty, self.locale).and_then(|value| {
                let cents = text.rsplit_once('.').map_or("", |(_, cents)| cents);
                self.check_kept(!cents.bytes().skip(2).any(|digit| matches!(digit, b'1'..=b'9')), ty).map(|()| value)
            }),
            Type::Interval(_) | Type::Array(_) => {
                Value::parse(text, ty.base(), self.locale).and_then(|it| self.fitted(it, ty))
            }
            _ => Value::parse(text, ty, self.locale),
        };
        let is_missing = || {
            is_null_marker(text, self.options) || (self.options.null.is_none() && special_number(text) == Some("NaN"))
        };
        value.or_else(|error| if is_missing() { Ok(Value::Null) } else { Err(error) })
    }

    /// From a JSON array, which is so many levels deep.
    fn array(&mut self, list: Raw<'_>, ty: Type, depth: usize) -> Result<Value> {
        Array::check_depth(depth)?;
        let (is_json, is_list) = (matches!(ty, Type::Json | Type::Jsonb), |it: Raw<'_>| it.kind() == json::Kind::Array);
        let has_rows = !is_json && list.elements().next().is_some_and(is_list);
        let item = |item: Raw<'_>| match item.kind() {
            _ if has_rows => self.array(item, ty, depth + 1),
            json::Kind::Null => Ok(Value::Null),
            _ if is_json => Value::parse(item.text(), ty, self.locale),
            _ if ty.category() == Category::String => Value::parse(&item.unquoted()?, ty, self.locale),
            json::Kind::Number => self.value(item.text(), Kind::Number, ty),
            _ => self.value(&item.unquoted()?, Kind::Text, ty),
        };
        if !is_list(list) {
            return Err(misfit(ty.array()));
        }
        let items = list.elements().map(item).collect::<Result<Vec<_>>>()?;
        Ok(Value::Array(if has_rows { Array::stack(&items)? } else { items.into() }))
    }

    fn number(&mut self, text: &str, kind: Kind, ty: Type) -> Result<Value> {
        let decimal = if kind == Kind::Number { Decimal::Point } else { self.rule.decimal };
        let Some(number) = Number::parse(text, decimal) else {
            let other = if decimal == Decimal::Point { Decimal::Comma } else { Decimal::Point };
            return match special_number(text) {
                Some(special) => Value::parse(special, ty, self.locale),
                None if Number::parse(text, other).is_none() => Err(misfit(ty)),
                None => Err(misfit(ty).with_hint(format!("The column is read with decimal = '{}'.", decimal.sign()))),
            };
        };
        let scale = match ty {
            Type::Numeric(Some(digits)) => digits.scale.max(0) as usize,
            Type::Numeric(None) => number.scale(),
            _ => 0,
        };
        let exact = match number.scaled(scale).filter(|_| scale < 100 && !matches!(ty, Type::Float4 | Type::Float8)) {
            Some(integer) if !matches!(ty, Type::Numeric(_)) => return ty.check_int(integer).map(Value::Int),
            Some(mantissa) => Numeric::new(mantissa.into(), scale as u16),
            None => {
                number.write(&mut self.scratch);
                if matches!(ty, Type::Float4 | Type::Float8) {
                    return self.float(&number, ty);
                }
                Numeric::parse(&self.scratch)?
            }
        };
        let fitted = match ty {
            Type::Numeric(None) => return Ok(Value::Numeric(exact)),
            Type::Numeric(Some(digits)) => exact.fit(digits)?,
            _ => exact.round(0)?,
        };
        self.check_kept(fitted == exact, ty)?;
        if matches!(ty, Type::Numeric(_)) { Ok(Value::Numeric(fitted)) } else { fitted.to_int(ty).map(Value::Int) }
    }

    /// A fraction is approximate in such a type by its nature. A whole number that it would change is likely an id.
    fn float(&self, number: &Number<'_>, ty: Type) -> Result<Value> {
        let (value, is_whole) =
            (Value::parse(&self.scratch, ty, self.locale)?, number.fraction.or(number.exponent).is_none());
        let float = if let Value::Float4(float) = value { Some(float.into()) } else { value.as_f64() };
        let exact = self.scratch.parse::<i128>().ok().filter(|_| is_whole);
        self.check_kept(exact.zip(float).is_none_or(|(exact, float): (_, f64)| float as i128 == exact), ty)
            .map(|()| value)
    }

    fn moment(&self, text: &str, kind: Kind, ty: Type) -> Result<Value> {
        let Some(moment) = Moment::parse(text, self.options.date_format.as_ref().filter(|_| kind != Kind::Moment))
        else {
            return self.by_sql(text, ty);
        };
        self.check_kept(!moment.is_finer, ty)?;
        let time = moment.time.unwrap_or(Time(0));
        if let Type::Time(_) = ty {
            self.check_kept(matches!(moment.day, Day::None), ty)?;
            return self.fitted(Value::Time(time), ty);
        }
        let date = moment.date(self.rule.order).ok_or_else(|| match (moment.day, self.rule.order) {
            (Day::None, _) => misfit(ty),
            (_, None) => with_format_hint(error!(INVALID_DATETIME_FORMAT, "it reads both day-first and month-first")),
            (_, Some(_)) => {
                with_format_hint(error!(DATETIME_FIELD_OVERFLOW, "its day and month are not in the column's order"))
            }
        })?;
        if ty == Type::Date {
            return self.check_kept(time.0 == 0, ty).map(|()| Value::Date(date));
        }
        let (local, zone) = (Timestamp::from_parts(date, time)?, &self.locale.zone);
        let instant = moment.offset.map(|offset| Timestamp(local.0 - i64::from(offset) * MICROS_PER_SECOND));
        let value = match (ty, instant) {
            (Type::Timestamp(_), None) => Value::Timestamp(local),
            (Type::Timestamp(_), Some(instant)) => Value::Timestamp(zone.to_local(instant)?),
            (_, None) => Value::TimestampTz(zone.to_utc(local)?),
            (_, Some(instant)) => Value::TimestampTz(instant),
        };
        self.fitted(value, ty)
    }

    /// SQL's own spellings, but not those whose meaning depends on a setting or on the day: `1/2/03`, `today`.
    fn by_sql(&self, text: &str, ty: Type) -> Result<Value> {
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        let is_iso = digits == 8 || (digits >= 4 && text[digits..].starts_with('-'));
        if !is_iso && !text.trim_start_matches('-').eq_ignore_ascii_case("infinity") && text != "24:00:00" {
            return Err(with_format_hint(misfit(ty)));
        }
        let value = self.fitted(Value::parse(text, ty.base(), self.locale)?, ty)?;
        if let (Value::Date(date), Ok(Value::Timestamp(at))) =
            (&value, Value::parse(text, Type::TIMESTAMP, self.locale))
        {
            self.check_kept(date.to_timestamp()? == at, ty)?;
        }
        Ok(value)
    }

    fn fitted(&self, value: Value, ty: Type) -> Result<Value> {
        let fitted = value.clone().fit(ty, false)?;
        self.check_kept(fitted == value, ty).map(|()| fitted)
    }

    fn check_kept(&self, is_kept: bool, ty: Type) -> Result<()> {
        if is_kept || self.options.round {
            return Ok(());
        }
        Err(error!(DATA_EXCEPTION, "type {ty} would not keep all of it")
            .with_hint("Give the column a wider type, or the option round = true."))
    }
}

/// Names the column and the value.
pub(crate) fn in_value(mut error: Error, column: &str, text: &str) -> Error {
    let message = error.message.split_once(": \"").map_or(&*error.message, |(message, _)| message);
    error.message = format!("column \"{column}\", value \"{}\": {}", crate::clipped(text), crate::clipped(message));
    error.column = Some(column.to_owned());
    error
}

/// The usual column, in which each cell is empty or has nothing but digits.
fn plain_integers(grid: &Grid, cells: &[Cell]) -> Option<ArrayRef> {
    let (mut values, mut has_nulls) = (Vec::with_capacity(cells.len()), false);
    for cell in cells {
        has_nulls |= cell.kind == Kind::Null;
        values.push(if cell.kind == Kind::Null { 0 } else { plain_integer(grid.bytes(*cell))? });
    }
    let valid = || arrow_buffer::BooleanBuffer::collect_bool(cells.len(), |row| cells[row].kind != Kind::Null);
    Some(Arc::new(Int64Array::new(values.into(), has_nulls.then(|| NullBuffer::new(valid())))))
}

fn misfit(ty: Type) -> Error {
    match ty.category() {
        Category::DateTime => error!(INVALID_DATETIME_FORMAT, "invalid input syntax for type {}", ty.base()),
        _ => error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type {}", ty.base())
            .with_hint("If it stands for no value, name it with the option null."),
    }
}

fn with_format_hint(error: Error) -> Error {
    error.with_hint("The option date_format says how dates are written, such as 'DD/MM/YYYY'.")
}

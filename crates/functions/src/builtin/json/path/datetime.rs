//! The dates and times that `.datetime()` makes of strings.

use std::cmp::Ordering;

use weir_types::{Locale, MICROS_PER_SECOND, Result, SqlState, TimeTz, TimeZone, Timestamp, Type, Value, error};

use super::super::writer::scalar_text;
use super::walk::{Halt, Item, misfit};
use crate::builtin::time::from_char::read_exactly;
use crate::cast;

#[derive(Clone)]
pub struct Moment {
    pub ty: Type,
    value: Value,
    /// Seconds east of Greenwich, as the string gave them.
    offset: i32,
}

impl Moment {
    pub fn read(item: Item, template: Option<&str>) -> Result<Moment, Halt> {
        const CODE: SqlState = SqlState::INVALID_ARGUMENT_FOR_SQL_JSON_DATETIME_FUNCTION;
        let wrong = || misfit(CODE, "jsonpath item method .datetime() can only be applied to a string");
        let text = item.as_str().ok_or_else(wrong)?;
        if let Some(template) = template {
            return Moment::by_template(text, template).map_err(Halt::Misfit);
        }
        let times = ["", "YYYY-MM-DD ", "YYYY-MM-DD\"T\""].into_iter().flat_map(|date| {
            let ends = ["", "TZH", "TZH:TZM", ".US", ".USTZH", ".USTZH:TZM"];
            ends.map(|end| format!("{date}HH24:MI:SS{end}"))
        });
        let mut templates = std::iter::once("YYYY-MM-DD".to_owned()).chain(times);
        templates.find_map(|template| Moment::by_template(text, &template).ok()).ok_or_else(|| {
            let error = weir_types::Error::new(CODE, format!("datetime format is not recognized: \"{text}\""));
            Halt::Misfit(error.with_hint("Use a datetime template argument to specify the input data format."))
        })
    }

    pub fn text(&self) -> String {
        let minutes = if self.ty == Type::TIMETZ && self.offset % 3600 == 0 { ":00" } else { "" };
        scalar_text(&self.value, &Locale { zone: TimeZone::fixed(self.offset), ..Locale::default() }) + minutes
    }

    /// `None` between a time of day and anything with a date.
    pub fn compare(&self, other: &Moment, zoned: bool, locale: &Locale) -> Result<Option<Ordering>> {
        let families: [&[Type]; 2] = [&[Type::TIME, Type::TIMETZ], &[Type::Date, Type::TIMESTAMP, Type::TIMESTAMPTZ]];
        let Some(family) = families.into_iter().find(|family| family.contains(&self.ty) && family.contains(&other.ty))
        else {
            return Ok(None);
        };
        let common = family.iter().copied().rfind(|ty| *ty == self.ty || *ty == other.ty).unwrap_or(self.ty);
        let widened = |moment: &Moment| {
            if moment.ty != common && common != Type::TIMESTAMP && !zoned {
                let (from, to) = (moment.ty.catalog_name(), common.catalog_name());
                return Err(error!(
                    FEATURE_NOT_SUPPORTED,
                    "cannot convert value from {from} to {to} without time zone usage"
                )
                .with_hint("Use *_tz() function for time zone support."));
            }
            // A date too late for a timestamp follows them all.
            Ok(cast(moment.value.clone(), moment.ty, common, false, locale).unwrap_or(Value::Null))
        };
        Ok(Some(widened(self)?.cmp(&widened(other)?)))
    }

    fn by_template(text: &str, template: &str) -> Result<Moment> {
        let (date, time, offset) = read_exactly(text, template)?;
        let (ty, value) = match (date, time, offset) {
            (Some(date), None, None) => (Type::Date, date.into()),
            (None, Some(time), None) => (Type::TIME, time.into()),
            (None, Some(time), Some(offset)) => (Type::TIMETZ, TimeTz { time, offset }.into()),
            (Some(date), Some(time), None) => (Type::TIMESTAMP, Value::Timestamp(Timestamp::from_parts(date, time)?)),
            (Some(date), Some(time), Some(offset)) => {
                let utc = Timestamp::from_parts(date, time)?.0 - i64::from(offset) * MICROS_PER_SECOND;
                (Type::TIMESTAMPTZ, Value::TimestampTz(Timestamp::checked(utc.into())?))
            }
            (Some(_), None, Some(_)) => {
                return Err(error!(INVALID_DATETIME_FORMAT, "datetime format is zoned but not timed"));
            }
            (None, None, _) => {
                return Err(error!(INVALID_DATETIME_FORMAT, "datetime format is not dated and not timed"));
            }
        };
        Ok(Moment { ty, value, offset: offset.unwrap_or(0) })
    }
}

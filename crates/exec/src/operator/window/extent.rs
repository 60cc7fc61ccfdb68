//! Which rows of a partition are in a row's frame. An offset of `RANGE` takes a binary search, and any other bound none.

use std::cmp::Ordering;
use std::ops::Range;

use weir_plan::{Direction, FrameBound, FrameExclusion, FrameUnit, WindowFrame};
use weir_types::{Error, Locale, Result, Value, error};

use super::Partition;
use crate::expr::Operand;
use crate::frame::Frame;

/// A row's number in its partition, and that of its group of peers.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub row: usize,
    pub group: usize,
}

/// The rows before those that are excluded, the current row if only its ties are, and the rows after. With no
/// exclusion, all are in the first.
pub(super) type Extent = [Range<usize>; 3];

/// Evaluates a frame's offsets.
pub(super) fn with_offsets(bounds: &WindowFrame<Operand>, frame: &mut Frame<'_>) -> Result<WindowFrame<Value>> {
    bounds.map(|offset, is_start| {
        let side = if is_start { "starting" } else { "ending" };
        match offset.value(frame)? {
            Value::Null => Err(error!(NULL_VALUE_NOT_ALLOWED, "frame {side} offset must not be null")),
            Value::Int(..0) if bounds.unit != FrameUnit::Range => {
                Err(error!(INVALID_PRECEDING_OR_FOLLOWING_SIZE, "frame {side} offset must not be negative"))
            }
            offset => Ok(offset),
        }
    })
}

impl Partition {
    pub fn extent(
        &self,
        place: Place,
        bounds: &WindowFrame<Value>,
        direction: Option<Direction>,
        locale: &Locale,
    ) -> Result<Extent> {
        let edge = |bound: &FrameBound<Value>, is_end: bool| {
            let (offset, precedes) = match bound {
                FrameBound::Unbounded => return Ok(if is_end { self.rows.len() } else { 0 }),
                FrameBound::CurrentRow => (None, false),
                FrameBound::Preceding(offset) => (Some(offset), true),
                FrameBound::Following(offset) => (Some(offset), false),
            };
            let moved = |from: usize, most: usize| {
                let (from, by) = (from + usize::from(is_end), offset.and_then(Value::as_int).unwrap_or(0) as usize);
                if precedes { from.saturating_sub(by) } else { from.saturating_add(by).min(most) }
            };
            match (bounds.unit, offset.zip(direction)) {
                (FrameUnit::Rows, _) => Ok(moved(place.row, self.rows.len())),
                (FrameUnit::Range, Some((offset, direction))) => {
                    self.range_edge(place, offset, precedes != direction.descending, is_end, direction, locale)
                }
                _ => Ok(self.groups[moved(place.group, self.groups.len() - 1)]),
            }
        };
        let start = edge(&bounds.start, false)?;
        let end = edge(&bounds.end, true)?.max(start);
        let within = |rows: Range<usize>| rows.start.clamp(start, end)..rows.end.clamp(start, end);
        let (own, peers) = (place.row..place.row + 1, self.groups[place.group]..self.groups[place.group + 1]);
        let (excluded, kept) = match bounds.exclusion {
            FrameExclusion::NoOthers => return Ok([start..end, 0..0, 0..0]),
            FrameExclusion::CurrentRow => (within(own), 0..0),
            FrameExclusion::Group => (within(peers), 0..0),
            FrameExclusion::Ties => (within(peers), within(own)),
        };
        Ok([start..excluded.start, kept, excluded.end..end])
    }

    /// The first row that is not before the current key moved by `offset` or, for an end, the first that is after it.
    fn range_edge(
        &self,
        place: Place,
        offset: &Value,
        subtracts: bool,
        is_end: bool,
        direction: Direction,
        locale: &Locale,
    ) -> Result<usize> {
        let base = &self.rows.get(place.row)[0];
        if base.is_null() {
            return Ok(self.groups[place.group + usize::from(is_end)]);
        }
        let limit = Limit::new(base, offset, subtracts, locale)?;
        let is_before = |row: &usize| {
            let key = &self.rows.get(*row)[0];
            match if direction.descending { limit.place(key).reverse() } else { limit.place(key) } {
                _ if key.is_null() => direction.nulls_first,
                Ordering::Equal => is_end,
                order => order.is_lt(),
            }
        };
        Ok(self.groups[self.groups[..self.groups.len() - 1].partition_point(is_before)])
    }
}

/// Whether `key`, which lies on that side of `base`, is no further from it than `offset`. In doubt, it is.
pub(super) fn is_within(base: &Value, offset: &Value, subtracts: bool, key: &Value, locale: &Locale) -> bool {
    let beyond = if subtracts { Ordering::Less } else { Ordering::Greater };
    !base.is_null()
        && !key.is_null()
        && !Limit::new(base, offset, subtracts, locale).is_ok_and(|it| it.place(key) == beyond)
}

/// A key moved by an offset, which may take it outside its type.
enum Limit {
    Value(Value),
    /// An integer, or the microseconds of a time of day.
    Whole(i128),
    /// An infinity moved infinitely far back, which is taken to be level with every value but NaN.
    Anywhere,
}

impl Limit {
    fn new(base: &Value, offset: &Value, subtracts: bool, locale: &Locale) -> Result<Limit> {
        let is_valid = match offset {
            Value::Int(offset) => *offset >= 0,
            Value::Float8(offset) => *offset >= 0.0,
            Value::Numeric(offset) => !offset.is_nan() && !offset.is_negative(),
            Value::Interval(offset) if matches!(base, Value::Time(_) | Value::TimeTz(_)) => offset.micros >= 0,
            Value::Interval(offset) => offset.span() >= 0,
            _ => false,
        };
        if !is_valid {
            let message = "invalid preceding or following size in window function";
            return Err(error!(INVALID_PRECEDING_OR_FOLLOWING_SIZE, "{message}"));
        }
        let sign = if subtracts { -1 } else { 1 };
        Ok(Limit::Value(match (base, offset) {
            (_, Value::Int(by))
            | (Value::Time(_) | Value::TimeTz(_), Value::Interval(weir_types::Interval { micros: by, .. })) => {
                return Ok(Limit::Whole(whole(base) + sign * i128::from(*by)));
            }
            (Value::Numeric(base), Value::Numeric(offset)) => {
                match if subtracts { base.sub(offset) } else { base.add(offset) }? {
                    limit if limit.is_nan() && !base.is_nan() => return Ok(Limit::Anywhere),
                    limit => limit.into(),
                }
            }
            (_, Value::Float8(offset)) => match base.as_f64().map(|base| (base, base + sign as f64 * offset)) {
                Some((base, limit)) if limit.is_nan() && !base.is_nan() => return Ok(Limit::Anywhere),
                limit => limit.map(|(_, limit)| limit).into(),
            },
            (_, Value::Interval(offset)) => {
                let offset = if subtracts { offset.negated()? } else { *offset };
                match base {
                    Value::Date(base) => Value::Timestamp(base.to_timestamp()?.plus(offset)?),
                    Value::Timestamp(base) => Value::Timestamp(base.plus(offset)?),
                    Value::TimestampTz(base) => Value::TimestampTz(base.plus_in(offset, &locale.zone)?),
                    Value::Interval(base) => base.plus(offset)?.into(),
                    _ => return Err(mismatch()),
                }
            }
            _ => return Err(mismatch()),
        }))
    }

    /// Where `key` is, in ascending order, from this limit.
    fn place(&self, key: &Value) -> Ordering {
        match (self, key) {
            (Limit::Whole(limit), _) => whole(key).cmp(limit),
            (Limit::Value(limit), Value::Float4(key)) => Value::Float8(f64::from(*key)).cmp(limit),
            (Limit::Value(limit), Value::Date(key)) => match key.to_timestamp() {
                Ok(key) => Value::Timestamp(key).cmp(limit),
                Err(_) => Ordering::Greater,
            },
            (Limit::Value(limit), _) => key.cmp(limit),
            (Limit::Anywhere, Value::Numeric(key)) if key.is_nan() => Ordering::Greater,
            (Limit::Anywhere, _) if key.as_f64().is_some_and(f64::is_nan) => Ordering::Greater,
            (Limit::Anywhere, _) => Ordering::Equal,
        }
    }
}

fn whole(key: &Value) -> i128 {
    match key {
        Value::Time(time) => time.0.into(),
        Value::TimeTz(time) => time.utc_micros().into(),
        _ => key.as_int().unwrap_or(0).into(),
    }
}

fn mismatch() -> Error {
    Error::internal("the offset of a frame does not suit its key")
}

//! Ranges and multiranges.
//!
//! A bound is a *cut* in the line of values: just before a value, just after it, or at one end of the line. `[1,5)` runs
//! from before 1 to before 5, and `(1,5]` from after 1 to after 5. Lower and upper bounds then compare alike, and two
//! ranges touch where they share a cut. A range is no span or one, and a multirange is any number.

use std::sync::Arc;

use crate::{Date, Result, Type, Value, error};

/// The type of the bounds of one of the built-in range types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subtype {
    Int4,
    Int8,
    Numeric,
    Timestamp,
    TimestampTz,
    Date,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cut {
    Start,
    /// Before the value or, with true, after it.
    At(Value, bool),
    End,
}

/// What lies between two cuts, of which the lower is less.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub lower: Cut,
    pub upper: Cut,
}

/// Whether it is a multirange, and its spans: in order, and none touching the next.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ranges(Arc<(bool, Vec<Span>)>);

impl Subtype {
    pub fn ty(self) -> Type {
        [Type::Int4, Type::Int8, Type::NUMERIC, Type::TIMESTAMP, Type::TIMESTAMPTZ, Type::Date][self as usize]
    }
}

impl Cut {
    /// The value of a bound that has one.
    pub fn value(&self) -> Option<&Value> {
        if let Cut::At(value, _) = self { Some(value) } else { None }
    }

    /// Among integers and dates, after one is before the next.
    fn canonical(self, subtype: Subtype) -> Result<Cut> {
        Ok(match self {
            Cut::At(Value::Int(int), true) => {
                let next = int.checked_add(1).ok_or_else(|| subtype.ty().out_of_range())?;
                Cut::At(subtype.ty().check_int(next)?.into(), false)
            }
            Cut::At(Value::Date(date), true) if Date::is_finite(date) => Cut::At(date.add_days(1)?.into(), false),
            cut => cut,
        })
    }
}

impl Span {
    /// From two bounds, each with whether it is included. A null is no bound. `None` if nothing lies between them.
    pub fn new(lower: (Value, bool), upper: (Value, bool), subtype: Subtype) -> Result<Option<Span>> {
        if !lower.0.is_null() && lower.0 > upper.0 {
            return Err(error!(DATA_EXCEPTION, "range lower bound must be less than or equal to range upper bound"));
        }
        let lower = if lower.0.is_null() { Cut::Start } else { Cut::At(lower.0, !lower.1) };
        let upper = if upper.0.is_null() { Cut::End } else { Cut::At(upper.0, upper.1) };
        let Some(Span { lower, upper }) = Span::between(lower, upper) else { return Ok(None) };
        Ok(Span::between(lower.canonical(subtype)?, upper.canonical(subtype)?))
    }

    pub fn between(lower: Cut, upper: Cut) -> Option<Span> {
        (lower < upper).then_some(Span { lower, upper })
    }

    pub fn includes_lower(&self) -> bool {
        matches!(self.lower, Cut::At(_, false))
    }

    pub fn includes_upper(&self) -> bool {
        matches!(self.upper, Cut::At(_, true))
    }
}

impl Ranges {
    pub fn one(span: Option<Span>) -> Ranges {
        Ranges(Arc::new((false, span.into_iter().collect())))
    }

    /// The multirange that covers these spans.
    pub fn many(mut spans: Vec<Span>) -> Ranges {
        spans.sort();
        spans.dedup_by(|next, kept| {
            let joins = next.lower <= kept.upper;
            if joins && next.upper >= kept.upper {
                kept.upper = next.upper.clone();
            }
            joins
        });
        Ranges(Arc::new((true, spans)))
    }

    pub fn is_multirange(&self) -> bool {
        self.0.0
    }

    pub fn spans(&self) -> &[Span] {
        &self.0.1
    }

    /// The least span that covers all.
    pub fn hull(&self) -> Option<Span> {
        Some(Span { lower: self.spans().first()?.lower.clone(), upper: self.spans().last()?.upper.clone() })
    }

    pub(crate) fn cuts(&self) -> impl Iterator<Item = &Cut> {
        self.spans().iter().flat_map(|span| [&span.lower, &span.upper])
    }

    pub(crate) fn heap_size(&self) -> usize {
        let bounds: usize = self.cuts().filter_map(Cut::value).map(Value::heap_size).sum();
        size_of_val(&*self.0) + size_of_val(self.spans()) + bounds
    }
}

impl From<Ranges> for Value {
    fn from(ranges: Ranges) -> Value {
        Value::Ranges(ranges)
    }
}

impl Type {
    /// The type of the bounds of a range or multirange.
    pub fn subtype(self) -> Option<Subtype> {
        if let Type::Range(subtype) | Type::Multirange(subtype) = self { Some(subtype) } else { None }
    }

    /// The type of an array's elements or of a range's bounds, or else this one.
    pub fn innermost(self) -> Type {
        let element = self.element().unwrap_or(self);
        element.subtype().map_or(element, Subtype::ty)
    }
}

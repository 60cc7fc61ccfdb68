//! The modifier of an interval type, as in `interval day to second(3)`.

use std::fmt;

use super::IntervalField::{self, Day, Hour, Minute, Month, Second, Year};
use crate::{Interval, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntervalShape {
    /// The first field and the last.
    pub fields: Option<(IntervalField, IntervalField)>,
    /// Of a second's fraction.
    pub digits: Option<u8>,
}

/// Each field, its name, and its bit in PostgreSQL's mask.
const FIELDS: [(IntervalField, &str, i32); 6] = [
    (Year, "year", 1 << 2),
    (Month, "month", 1 << 1),
    (Day, "day", 1 << 3),
    (Hour, "hour", 1 << 10),
    (Minute, "minute", 1 << 11),
    (Second, "second", 1 << 12),
];

const ALL_FIELDS: i32 = 0x7fff;
const ALL_DIGITS: i32 = 0xffff;

impl IntervalShape {
    /// The field that SQL calls `name`.
    pub fn field(name: &str) -> Option<IntervalField> {
        FIELDS.iter().find(|(_, known, _)| *known == name).map(|(field, ..)| *field)
    }

    /// The fields as a mask, which is the first of the modifiers in a type's name.
    pub fn mask(fields: Option<(IntervalField, IntervalField)>) -> i32 {
        fields.map_or(ALL_FIELDS, |(first, last)| {
            FIELDS[first as usize..=last as usize].iter().map(|field| field.2).sum()
        })
    }

    /// `None` if the mask stands for no range of fields.
    pub fn new(mask: i32, digits: Option<u8>) -> Option<IntervalShape> {
        let mut present = FIELDS.iter().filter(|(.., bit)| mask != ALL_FIELDS && mask & bit != 0).map(|field| field.0);
        let fields = present.next().map(|first| (first, present.next_back().unwrap_or(first)));
        (IntervalShape::mask(fields) == mask).then_some(IntervalShape { fields, digits })
    }

    pub(crate) fn from_modifier(modifier: i32) -> Option<IntervalShape> {
        IntervalShape::new(modifier >> 16, u8::try_from(modifier & ALL_DIGITS).ok())
    }

    pub(crate) fn modifier(self) -> i32 {
        IntervalShape::mask(self.fields) << 16 | self.digits.map_or(ALL_DIGITS, i32::from)
    }

    /// A bare number counts the last field.
    pub(crate) fn parse(self, text: &str) -> Result<Interval> {
        let (first, last) = self.fields.unwrap_or((Year, Second));
        self.fit(Interval::parse_fields(text, first, last)?)
    }

    pub(crate) fn fit(self, interval: Interval) -> Result<Interval> {
        let interval = interval.truncate(self.fields.map_or(Second, |(_, last)| last));
        self.digits.map_or(Ok(interval), |digits| interval.round(digits))
    }
}

/// What follows the word `interval`.
impl fmt::Display for IntervalShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((first, last)) = self.fields {
            write!(f, " {}", FIELDS[first as usize].1)?;
            if first != last {
                write!(f, " to {}", FIELDS[last as usize].1)?;
            }
        }
        self.digits.map_or(Ok(()), |digits| write!(f, "({digits})"))
    }
}

//! What all the values of a column could be, and what follows from that: its type, and how it spells them.
//!
//! A column has a type only if every value fits it, so nothing is lost by the guess. Where a table gives the type, the
//! values need not all fit. They then vote on the spelling, and those that lose are bad rows.

mod numbers;

use std::sync::Arc;

use weir_types::{Error, Result, Type, error};

use self::numbers::{GROUPED, MINUS, Numbers, SIGNED};
use crate::Options;
use crate::grid::{Cell, Grid, Kind};
use crate::spelling::{
    Day, Decimal, Moment, Number, Order, Truth, is_null_marker, plain_integer, special_number, trimmed,
};

/// After so many values of a piece that are only text, the others are taken to be.
const HOPELESS: u64 = 32;
/// A spelling that is this many times as common as its rival is the column's.
const DOMINANT: u64 = 10;
const DECIMALS: [Decimal; 2] = [Decimal::Point, Decimal::Comma];

#[derive(Clone, Default)]
pub(crate) struct Tally {
    /// Those that are not null in every type, and of those the ones that are null in all but text.
    pub values: u64,
    pub markers: u64,
    pub marker: Option<String>,
    json: u64,
    truths: u64,
    words: u16,
    /// By [`Decimal`].
    numbers: [Numbers; 2],
    /// Those that are numbers by both, and of those the ones that are two different numbers.
    by_both: u64,
    two_ways: u64,
    two_way_number: Option<Sample>,
    /// `NaN` and the infinities.
    specials: u64,
    /// Numbers and booleans that are stored as text.
    texts: u64,
    moments: Moments,
    others: u64,
    other: Option<Sample>,
}

#[derive(Clone, Default)]
struct Moments {
    count: u64,
    clocks: u64,
    timed: u64,
    zoned: u64,
    finer: u64,
    doubtful: u64,
    short_years: u64,
    /// Those whose order is open, and by [`Order`] those of them that only one reads.
    open: u64,
    only: [u64; 2],
    two_way: Option<Sample>,
}

/// A value, and where it is.
#[derive(Clone)]
pub(crate) struct Sample {
    place: String,
    text: String,
}

/// The file that a grid is from, and what its rows are counted in.
pub(crate) type Source = (Arc<str>, &'static str);

/// What the rest of the files tell of a column.
#[derive(Clone, Copy, Default)]
pub(crate) struct Setting {
    /// By [`Decimal`], whether some column surely has it.
    pub signs: [bool; 2],
    pub delimiter: Option<u8>,
    pub has_json: bool,
    /// Whether the files have different separators, and so are likely from different programs.
    pub is_mixed: bool,
}

/// How to read a column.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub ty: Type,
    pub decimal: Decimal,
    pub order: Option<Order>,
    /// Whether a text is a string to JSON, even if it reads as a document. In a format without JSON, it is not.
    pub has_strings: bool,
    /// Whether `\N` is null even in text, as it is in the dumps of PostgreSQL and MySQL.
    pub is_dump: bool,
}

impl Tally {
    /// With `is_text`, it only counts them.
    pub fn of(grid: &Grid, cells: &[Cell], is_text: bool, source: &Source, options: &Options) -> Tally {
        let (mut tally, mut integers) = (Tally::default(), (0, usize::MAX, 0, 0));
        for (row, cell) in cells.iter().enumerate().filter(|(_, cell)| cell.kind != Kind::Null) {
            let is_hopeless = is_text || (tally.others > HOPELESS && tally.others * 10 > tally.values * 9);
            tally.values += 1;
            match cell.kind {
                Kind::Json => tally.json += 1,
                _ if is_hopeless => tally.others += 1,
                Kind::Bare | Kind::Quoted | Kind::Element | Kind::Number
                    if options.date_format.is_none()
                        && options.null.is_none()
                        && let Some(integer) = plain_integer(grid.bytes(*cell)) =>
                {
                    let (digits, (count, least, most, flags)) =
                        (cell.range().len() - usize::from(integer < 0), integers);
                    integers =
                        (count + 1, least.min(digits), most.max(digits), flags | if integer < 0 { MINUS } else { 0 });
                }
                kind => {
                    let text = grid.get(*cell);
                    let sample = || Sample {
                        place: format!("{}, {} {}", source.0, source.1, grid.rows[row].line),
                        text: crate::clipped(text),
                    };
                    tally.add(trimmed(text), kind, sample, options);
                }
            }
        }
        if let (count @ 1.., least, most, flags) = integers {
            let plain = Numbers { count, digits: Some((least, most)), scales: Some((0, 0)), flags };
            tally.numbers.iter_mut().for_each(|numbers| numbers.merge(&plain));
            tally.by_both += count;
        }
        tally
    }

    pub fn merge(&mut self, later: Tally) {
        let Tally { moments: own, .. } = self;
        let Moments { count, clocks, timed, zoned, finer, doubtful, short_years, open, only, two_way } = later.moments;
        let [day_first, month_first] = &mut own.only;
        #[rustfmt::skip]
        let sums = [
            (&mut own.count, count), (&mut own.clocks, clocks), (&mut own.timed, timed),
            (&mut own.zoned, zoned), (&mut own.finer, finer), (&mut own.doubtful, doubtful), (&mut own.open, open),
            (&mut own.short_years, short_years), (day_first, only[0]), (month_first, only[1]),
            (&mut self.values, later.values), (&mut self.markers, later.markers), (&mut self.json, later.json),
            (&mut self.truths, later.truths), (&mut self.by_both, later.by_both), (&mut self.two_ways, later.two_ways),
            (&mut self.specials, later.specials), (&mut self.texts, later.texts), (&mut self.others, later.others),
        ];
        sums.into_iter().for_each(|(sum, more)| *sum += more);
        let samples = [
            (&mut own.two_way, two_way),
            (&mut self.two_way_number, later.two_way_number),
            (&mut self.other, later.other),
        ];
        samples.into_iter().for_each(|(first, later)| *first = first.take().or(later));
        (self.marker, self.words) = (self.marker.take().or(later.marker), self.words | later.words);
        self.numbers.iter_mut().zip(&later.numbers).for_each(|(own, later)| own.merge(later));
    }

    /// Whether it is a column of numbers with this decimal sign, and could have no other.
    pub fn shows(&self, decimal: Decimal) -> bool {
        let own = &self.numbers[decimal as usize];
        own.has(SIGNED) && own.count > self.by_both && self.are_all(own.count + self.specials)
    }

    pub fn rule(&self, name: &str, ty: Option<Type>, setting: Setting, options: &Options) -> Result<Rule> {
        let ty = ty.map_or_else(|| self.infer(name, setting, options), Ok)?;
        let (mut decimal, mut order) = (Decimal::Point, None);
        match ty.base() {
            Type::Int2 | Type::Int4 | Type::Int8 | Type::Numeric(_) | Type::Float4 | Type::Float8 => {
                decimal = self.decimal(name, setting, options)?;
            }
            Type::Date | Type::Timestamp(_) | Type::TimestampTz(_) => order = self.order(name, options)?,
            _ => {}
        }
        Ok(Rule {
            ty,
            decimal,
            order,
            has_strings: setting.has_json || self.json > 0,
            is_dump: setting.delimiter == Some(b'\t'),
        })
    }

    /// What is worth telling of how a column is read. Each finding holds for any number of columns.
    pub fn findings(&self, Rule { ty, decimal, order, .. }: Rule) -> Vec<String> {
        let (numbers, is_number) = (&self.numbers[decimal as usize], ty.category() == weir_types::Category::Number);
        let is_dated = matches!(ty.base(), Type::Date | Type::Timestamp(_) | Type::TimestampTz(_));
        let pair = Truth::pair_of(self.words).filter(|_| ty == Type::Bool);
        let findings = [
            (is_number && decimal == Decimal::Comma && numbers.has(SIGNED)).then(|| "decimal commas".to_owned()),
            (is_number && numbers.has(GROUPED)).then(|| "thousands separators".to_owned()),
            (matches!(ty, Type::Timestamp(_)) && self.moments.zoned > 0)
                .then(|| "times with offsets as those of the connection's time zone".to_owned()),
            order
                .filter(|_| self.moments.open > 0)
                .map(|it| format!("dates with the {} first", if it == Order::DayFirst { "day" } else { "month" })),
            (is_dated && self.moments.short_years > 0).then(|| "two-digit years as 1970 to 2069".to_owned()),
            pair.map(|(yes, no)| format!("{yes} and {no} as booleans")),
            self.marker
                .as_ref()
                .filter(|_| is_number || is_dated || pair.is_some())
                .map(|it| format!("\"{it}\" as null")),
        ];
        findings.into_iter().flatten().collect()
    }

    /// What keeps a column from having a type, if most of its values would fit one.
    pub fn spoiler(&self) -> Option<String> {
        if self.texts > 0 && self.numbers.iter().any(|own| self.are_all(own.count) && !own.are_codes()) {
            return Some("numbers that are stored as text".to_owned());
        }
        let Sample { place, text } = self.other.as_ref().filter(|_| self.others * 3 <= self.values - self.markers)?;
        Some(format!("\"{text}\" ({place})"))
    }

    fn add(&mut self, text: &str, kind: Kind, sample: impl Fn() -> Sample, options: &Options) {
        if text.is_empty()
            || (kind != Kind::Number && is_null_marker(text, options))
            || (options.null.as_deref() == Some(text))
        {
            self.markers += 1;
            if self.marker.is_none() && !text.is_empty() {
                self.marker = Some(text.to_owned());
            }
            return;
        }
        let pattern = options.date_format.as_ref().filter(|_| kind != Kind::Moment);
        let moment = Moment::parse(text, pattern).inspect(|moment| self.moments.add(moment, &sample));
        let by = |decimal| Number::parse(text, if kind == Kind::Number { Decimal::Point } else { decimal });
        let numbers = if moment.is_some_and(|it| !it.is_patterned) { [None, None] } else { DECIMALS.map(by) };
        self.numbers.iter_mut().zip(&numbers).for_each(|(all, own)| own.iter().for_each(|it| all.add(it, kind)));
        match &numbers {
            [Some(one), Some(other)] => {
                self.by_both += 1;
                if one.scale() != other.scale() {
                    self.two_ways += 1;
                    self.two_way_number.get_or_insert_with(&sample);
                }
            }
            [None, None] if moment.is_some() => return,
            [None, None] if special_number(text).is_some() => self.specials += 1,
            [None, None] if let Some(truth) = Truth::parse(text) => {
                (self.truths, self.words) = (self.truths + 1, self.words | truth.bit())
            }
            [None, None] => {
                self.others += 1;
                self.other.get_or_insert_with(&sample);
            }
            _ => {}
        }
        self.texts += u64::from(kind == Kind::Text && special_number(text).is_none());
    }

    /// Whether so many are all the values but the null markers.
    fn are_all(&self, count: u64) -> bool {
        count > 0 && count + self.markers == self.values
    }

    fn infer(&self, name: &str, setting: Setting, options: &Options) -> Result<Type> {
        if self.json > 0 {
            return Ok(Type::Jsonb);
        }
        if let Some(ty) = self.moments.ty(options).filter(|_| self.are_all(self.moments.count)) {
            return Ok(ty);
        }
        if self.are_all(self.truths) && self.texts == 0 && Truth::pair_of(self.words).is_some() {
            return Ok(Type::Bool);
        }
        let fits = |decimal: Decimal| {
            let own = &self.numbers[decimal as usize];
            own.count > 0 && self.are_all(own.count + self.specials) && self.texts == 0 && !own.are_codes()
        };
        let is_semicolon = setting.delimiter == Some(b';');
        let is_wanted = |decimal: &Decimal| match (options.decimal, decimal) {
            (Some(given), _) => given == *decimal,
            (None, Decimal::Point) => true,
            // Lists such as `1,2`, and addresses such as `10.100.200.255`.
            (None, Decimal::Comma) if setting.signs[0] && !is_semicolon => false,
            (None, Decimal::Comma) => setting.signs[1] || is_semicolon || self.numbers[1].has(SIGNED),
        };
        if !DECIMALS.into_iter().filter(is_wanted).any(fits) {
            return Ok(Type::Text);
        }
        let decimal = self.decimal(name, setting, options)?;
        Ok(if fits(decimal) { self.numbers[decimal as usize].ty(self.specials > 0) } else { Type::Text })
    }

    fn decimal(
        &self,
        name: &str,
        Setting { signs, delimiter, is_mixed, .. }: Setting,
        options: &Options,
    ) -> Result<Decimal> {
        let [points, commas] = [0, 1].map(|at| self.numbers[at].count - self.by_both);
        let most = if commas > points { Decimal::Comma } else { Decimal::Point };
        let (None, Some(sample)) = (options.decimal, &self.two_way_number) else {
            return Ok(options.decimal.unwrap_or(most));
        };
        let (winners, losers) = (points.max(commas), points.min(commas));
        let usual = match signs {
            [true, false] => Some(Decimal::Point),
            [false, true] => Some(Decimal::Comma),
            _ if delimiter == Some(b';') => None,
            _ => (delimiter == Some(b',') || !sample.text.contains(',')).then_some(Decimal::Point),
        };
        // One slip of the finger among many `1,234` must not make decimals of them all.
        let is_sure = winners > losers * DOMINANT
            && (winners * 2 * DOMINANT >= self.two_ways || (most == Decimal::Point && usual == Some(most)));
        let found = if is_sure { Some(most) } else { usual.filter(|_| winners == 0) };
        found.filter(|_| !is_mixed).ok_or_else(|| {
            sample
                .error(name, error!(INVALID_TEXT_REPRESENTATION, "its sign may be for decimals or for thousands"))
                .with_hint("Say which with the option decimal = '.' or decimal = ','.")
        })
    }

    fn order(&self, name: &str, options: &Options) -> Result<Option<Order>> {
        let (given, Moments { only: [days, months], two_way, .. }) =
            (options.date_format.as_ref().and_then(|it| it.order()), &self.moments);
        let most = (days != months).then_some(if days > months { Order::DayFirst } else { Order::MonthFirst });
        match two_way.as_ref().filter(|_| given.is_none() && *days.max(months) <= days.min(months) * DOMINANT) {
            None => Ok(given.or(most)),
            Some(sample) => Err(sample
                .error(name, error!(INVALID_DATETIME_FORMAT, "the column's dates read both day-first and month-first"))
                .with_hint("Say which with the option date_format, such as 'DD/MM/YYYY' or 'MM/DD/YYYY'.")),
        }
    }
}

impl Moments {
    fn add(&mut self, moment: &Moment, sample: impl Fn() -> Sample) {
        self.count += 1;
        self.timed += u64::from(moment.time.is_some());
        self.zoned += u64::from(moment.offset.is_some());
        self.finer += u64::from(moment.is_finer);
        self.doubtful += u64::from(moment.is_doubtful);
        self.short_years += u64::from(moment.has_short_year);
        self.open += u64::from(matches!(moment.day, Day::Either(_)));
        match moment.day {
            Day::None => self.clocks += 1,
            Day::Either([Some(_), None]) => self.only[0] += 1,
            Day::Either([None, Some(_)]) => self.only[1] += 1,
            Day::Either([one, other]) if one != other => _ = self.two_way.get_or_insert_with(sample),
            Day::Either(_) | Day::Known(_) => {}
        }
    }

    fn ty(&self, options: &Options) -> Option<Type> {
        let is_one_order = match options.date_format.as_ref().and_then(|pattern| pattern.order()) {
            Some(order) => self.only[1 - order as usize] == 0,
            None => self.only.contains(&0) && (self.open == 0 || self.open == self.count),
        };
        let is_even = |count: u64| count == 0 || count == self.count;
        let is_exact = self.finer == 0 || options.round;
        (is_one_order && is_exact && self.doubtful == 0 && is_even(self.clocks) && is_even(self.zoned)).then_some(
            match () {
                () if self.clocks > 0 => Type::TIME,
                () if self.zoned > 0 => Type::TIMESTAMPTZ,
                () if self.timed > 0 => Type::TIMESTAMP,
                () => Type::Date,
            },
        )
    }
}

impl Sample {
    fn error(&self, column: &str, error: Error) -> Error {
        crate::convert::in_value(error, column, &self.text).within(&self.place)
    }
}

pub trait Placed {
    /// Puts the place in a file before the message.
    fn within(self, place: &str) -> Self;
}

impl Placed for Error {
    fn within(mut self, place: &str) -> Error {
        let sign = if ["column \"", "line ", "row "].iter().any(|it| self.message.starts_with(it)) { ',' } else { ':' };
        self.message = format!("{place}{sign} {}", self.message);
        self
    }
}

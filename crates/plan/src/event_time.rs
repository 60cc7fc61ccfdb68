//! Expressions for how far a stream has got, and for what follows from that.
//!
//! A **floor** of a column is an expression with no columns whose value never falls, and below which no later change
//! has a value in that column. A stream's watermark is one for its event time, leaving late rows aside. Floors pass
//! through whatever keeps the order of times: `at + INTERVAL '1 hour'` has the floor `watermark + INTERVAL '1 hour'`.

use weir_functions::{Intrinsic, Volatility};
use weir_types::{Interval, TimeZone, Type, Value};

use crate::{Column, Expr, ObjectId, TimeWindows, WindowKind};

const HOUR: i64 = 3_600_000_000;
/// A step by the calendar or the wall clock can put a later time before an earlier one, but not by this much.
const CALENDAR_SLACK: i64 = 26 * HOUR;

/// What the statement's snapshot, or a view's step, says of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Watermark,
    /// The highest event time.
    Clock,
    /// That of the last row.
    Offset,
}

impl Mark {
    const ALL: [(Mark, Intrinsic); 3] = [
        (Mark::Watermark, Intrinsic::StreamWatermark),
        (Mark::Clock, Intrinsic::StreamClock),
        (Mark::Offset, Intrinsic::StreamOffset),
    ];

    pub fn of(self, stream: ObjectId, ty: Type) -> Expr {
        let stream = Expr::constant(Value::Int(stream.0.into()), Type::Int8);
        call(Mark::ALL[self as usize].1, vec![stream], ty)
    }
}

impl Expr {
    /// The start of the transaction or, in a view, the time of the last commit.
    pub fn now() -> Expr {
        call(Intrinsic::Now, Vec::new(), Type::TIMESTAMPTZ)
    }

    pub fn as_mark(&self) -> Option<(Mark, ObjectId)> {
        let Expr::Call { function, arguments, .. } = self else { return None };
        let is_candidate = function.volatility == Volatility::Stable && function.parameters.is_empty();
        let (mark, _) = Mark::ALL.iter().find(|(_, it)| is_candidate && *function == it.function())?;
        Some((*mark, ObjectId(arguments.first()?.as_constant()?.as_int()? as u32)))
    }

    /// Whether it is `now()` or one of its kin.
    pub fn is_now(&self) -> bool {
        const NAMES: [&str; 8] = [
            "now",
            "transaction_timestamp",
            "statement_timestamp",
            "current_timestamp",
            "current_date",
            "current_time",
            "localtimestamp",
            "localtime",
        ];
        matches!(self, Expr::Call { function, .. } if function.routine().is_none() && NAMES.contains(&function.name))
    }

    /// Whether its value changes as time passes or a stream goes on.
    pub fn moves(&self) -> bool {
        self.contains(&|part| part.is_now() || part.as_mark().is_some())
    }

    /// A time plus so many microseconds, which is infinite if out of range, or an integer plus so many.
    #[must_use]
    pub fn shifted(self, by: i64) -> Expr {
        let amount = match self.ty() {
            _ if by == 0 => return self,
            Type::Int8 => Expr::constant(Value::Int(by), Type::Int8),
            _ => Expr::constant(Value::Interval(Interval::from_micros(by)), Type::INTERVAL),
        };
        self.later_by(amount)
    }

    /// Likewise by an interval, whose days have 24 hours and whose months 30 days, as when two are compared.
    #[must_use]
    pub fn later_by(self, amount: Expr) -> Expr {
        let ty = self.ty();
        call(Intrinsic::Shifted, vec![self, amount], ty)
    }

    /// The least of some floors, which is null if any is.
    pub fn lowest(floors: impl IntoIterator<Item = Expr>) -> Option<Expr> {
        let mut distinct: Vec<Expr> = Vec::new();
        floors.into_iter().for_each(|floor| distinct.extend((!distinct.contains(&floor)).then_some(floor)));
        let ty = distinct.first()?.ty();
        if distinct.len() == 1 { distinct.pop() } else { Some(call(Intrinsic::Lowest, distinct, ty)) }
    }

    /// Its floor, given those of the columns, if it keeps the order of what it is computed from.
    pub fn floor(&self, zone: &TimeZone, of_column: &mut dyn FnMut(Column) -> Option<Expr>) -> Option<Expr> {
        if let Some(column) = self.as_column() {
            return of_column(column);
        }
        let is_wall_clock = |ty: Type| !zone.is_utc() && !matches!(ty, Type::TimestampTz(_));
        if self.as_mark().is_some() || (self.is_now() && is_time(self.ty())) {
            return Some(self.clone().shifted(if self.is_now() && is_wall_clock(self.ty()) {
                -CALENDAR_SLACK
            } else {
                0
            }));
        }
        let (at, may_dip) = self.ordering_argument(zone)?;
        let (mut copy, mut children) = (self.clone(), Vec::new());
        copy.for_each_child_mut(&mut |child| children.push(child));
        *children[at] = children[at].floor(zone, of_column)?;
        Some(copy.shifted(if may_dip { -CALENDAR_SLACK } else { 0 }))
    }

    /// If it is a column plus a constant: that column, and the most microseconds that the constant can add.
    pub fn as_shift(&self, zone: &TimeZone) -> Option<(Column, i64)> {
        if let Some(column) = self.as_column() {
            return Some((column, 0));
        }
        let Expr::Call { function, arguments, .. } = self else { return None };
        let (at, may_dip) = self.ordering_argument(zone).filter(|_| arguments.len() == 2)?;
        let interval = arguments[1 - at].as_constant()?.as_interval().filter(|it| it.months == 0)?;
        let span = match function.name {
            "-" => -interval.span(),
            "+" | "shifted" => interval.span(),
            _ => return None,
        };
        let (column, earlier) = arguments[at].as_shift(zone).filter(|(column, _)| column.ty == self.ty())?;
        let slack = if may_dip { CALENDAR_SLACK } else { 0 };
        Some((column, i64::try_from(span + i128::from(earlier) + i128::from(slack)).ok()?))
    }

    /// The place of the one argument that is not constant, if the result rises with it, and whether it may yet dip.
    fn ordering_argument(&self, zone: &TimeZone) -> Option<(usize, bool)> {
        let is_zoned = |ty: Type| !zone.is_utc() && matches!(ty, Type::TimestampTz(_));
        match self {
            Expr::Cast { input, ty, .. } if is_time(*ty) && is_time(input.ty()) => {
                Some((0, is_zoned(input.ty()) != is_zoned(*ty)))
            }
            Expr::Call { function, arguments, ty } if function.routine().is_none() => {
                let mut varying = arguments.iter().enumerate().filter(|(_, it)| it.as_constant().is_none());
                let (at, _) = varying.next().filter(|_| varying.next().is_none())?;
                let step = arguments.iter().find_map(|argument| argument.as_constant()?.as_interval());
                let is_by_calendar = step.is_some_and(|it| it.months != 0 || (it.days != 0 && is_zoned(*ty)));
                match (function.name, at) {
                    ("shifted" | "first_window", 0) => Some((at, false)),
                    _ if !is_time(*ty) || !is_time(arguments[at].ty()) => None,
                    ("+", _) | ("-", 0) => Some((at, is_by_calendar)),
                    ("date_bin", 1) => Some((at, false)),
                    ("date_trunc", 1) => Some((at, is_zoned(*ty) || arguments.len() > 2)),
                    ("timezone", 1) => Some((at, true)),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

impl TimeWindows {
    /// The floor of `column`, if that is the windows' start or end, given that of the time.
    pub fn floor(&self, column: Column, of_time: Expr) -> Option<Expr> {
        match self.kind {
            _ if column == self.end => Some(of_time.shifted(1)),
            WindowKind::Tumble | WindowKind::Hop if column == self.start => {
                Some(call(Intrinsic::FirstWindow, [vec![of_time], self.arguments.clone()].concat(), column.ty))
            }
            _ => None,
        }
    }
}

pub fn is_time(ty: Type) -> bool {
    matches!(ty, Type::Timestamp(_) | Type::TimestampTz(_) | Type::Date)
}

fn call(function: Intrinsic, arguments: Vec<Expr>, ty: Type) -> Expr {
    Expr::Call { function: function.function(), arguments, ty: ty.plain() }
}

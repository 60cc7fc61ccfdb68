//! What a query may say of time: `TUMBLE`, `HOP`, `SESSION`, `KEEP`, `EMIT ON WINDOW CLOSE` and `FOR SYSTEM_TIME`.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{Expr, FromItem, FromKind, Ident, Keep, TimeWindows, WindowKind};
use crate::lexer::Kind;

const SECOND: i64 = 1_000_000;
/// Each may also be in the plural.
const UNITS: [(&str, i64); 6] = [
    ("millisecond", 1000),
    ("second", SECOND),
    ("minute", 60 * SECOND),
    ("hour", 3600 * SECOND),
    ("day", 86_400 * SECOND),
    ("week", 7 * 86_400 * SECOND),
];
/// Some three thousand years, in microseconds. No stream has as many rows.
const MOST_KEPT: f64 = 1e17;

impl Parser<'_> {
    /// Whether `KEEP 1 ...` or `EMIT ON WINDOW ...` follows. They win over an alias of their name.
    pub(super) fn at_stream_clause(&self) -> bool {
        self.at_keep() || self.at_all(&["emit", "on", "window"])
    }

    /// `None` unless one stands next. What starts with a constant is left to be a call of a user's function.
    pub(super) fn time_windows(&mut self) -> Result<Option<Box<TimeWindows>>> {
        let kind = match self.peek(0) {
            _ if self.peek(1) != "(" || !(self.is_name(2) || matches!(self.peek(2), "table" | "(")) => return Ok(None),
            "tumble" => WindowKind::Tumble,
            "hop" => WindowKind::Hop,
            "session" => WindowKind::Session,
            _ => return Ok(None),
        };
        self.advance();
        self.parenthesized(|parser| parser.window_arguments(kind)).map(|windows| Some(Box::new(windows)))
    }

    /// Whether `FOR SYSTEM_TIME AS OF PROCTIME()` follows.
    pub(super) fn as_of_event(&mut self) -> Result<bool> {
        if !self.eat_all(&["for", "system_time"]) {
            return Ok(false);
        }
        self.expect_all(&["as", "of"])?;
        if !self.eat_phrase("proctime", &["(", ")"])? {
            return Err(self.unsupported("FOR SYSTEM_TIME AS OF anything but PROCTIME()"));
        }
        Ok(true)
    }

    pub(super) fn keep(&mut self) -> Result<Option<Keep>> {
        if !self.at_keep() {
            return Ok(None);
        }
        let position = self.advance().start;
        let number = self.take_text();
        let word = self.peek(0).to_owned();
        let singular = word.strip_suffix('s').unwrap_or(&word);
        let unit = UNITS.iter().find(|(name, _)| *name == singular).map(|(_, micros)| *micros);
        if unit.is_none() && singular != "row" {
            let hint = "KEEP counts ROWS, MILLISECONDS, SECONDS, MINUTES, HOURS, DAYS or WEEKS.";
            return Err(self.unexpected().with_hint(hint));
        }
        self.advance();
        let amount = number.replace('_', "").parse::<f64>().unwrap_or(0.0) * unit.unwrap_or(1) as f64;
        if !(1.0..=MOST_KEPT).contains(&amount) || (unit.is_none() && amount.fract() != 0.0) {
            let hint = if unit.is_some() { "Give a time above zero." } else { "Give a whole number above zero." };
            return Err(error!(INVALID_PARAMETER_VALUE, "cannot keep {number} {word}").with_hint(hint).at(position));
        }
        let text = format!("{number} {}", word.to_uppercase());
        self.has_keep = true;
        Ok(Some(Keep { amount: amount.round() as i64, is_timed: unit.is_some(), text, position }))
    }

    /// The place of `EMIT ON WINDOW CLOSE`, if it follows.
    pub(super) fn emit_on_close(&mut self) -> Result<Option<usize>> {
        let position = self.position();
        if self.at_keep() {
            return Err(self.unexpected().with_hint("KEEP stands after HAVING and before ORDER BY."));
        }
        if !self.eat_all(&["emit", "on", "window"]) {
            return Ok(None);
        }
        self.expect("close").map(|()| Some(position))
    }

    fn at_keep(&self) -> bool {
        self.at("keep") && self.kind(1) == Kind::Number
    }

    fn window_arguments(&mut self, kind: WindowKind) -> Result<TimeWindows> {
        self.eat_all(&["data", "=>"]);
        self.eat("table");
        let position = self.position();
        let source = FromItem { kind: self.nested(Self::window_source)?, alias: None, position };
        let mut partition = Vec::new();
        if self.at("partition") && kind != WindowKind::Session {
            return Err(self.unexpected().with_hint("Only SESSION takes PARTITION BY. Group by the key instead."));
        }
        if self.eat_phrase("partition", &["by"])? {
            partition = if self.at("(") { self.parenthesized_list(Self::name)? } else { vec![self.name()?] };
        }
        self.expect(",").map_err(|error| with_usage(error, kind))?;
        let time = self.time_column().map_err(|error| with_usage(error, kind))?;
        let span = |name: &&str| {
            self.expect(",").map_err(|error| with_usage(error, kind))?;
            self.eat_all(&[name, "=>"]);
            self.expr()
        };
        let spans = kind.spans().iter().map(span).collect::<Result<Vec<Expr>>>()?;
        let is_zoned = kind != WindowKind::Session && self.eat_all(&[",", "time_zone", "=>"]);
        let time_zone = is_zoned.then(|| self.expr()).transpose()?;
        if !self.at(")") {
            return Err(with_usage(self.unexpected(), kind));
        }
        Ok(TimeWindows { kind, source, partition, time, spans, time_zone })
    }

    fn window_source(&mut self) -> Result<FromKind> {
        if self.at("(") {
            return Ok(FromKind::Subquery { query: Box::new(self.parenthesized(Self::query)?), lateral: false });
        }
        self.table_or_function(false)
    }

    fn time_column(&mut self) -> Result<Ident> {
        self.eat_all(&["timecol", "=>"]);
        if self.at_all(&["descriptor", "("]) {
            self.advance();
            return self.parenthesized(Self::name);
        }
        self.name()
    }
}

fn with_usage(error: Error, kind: WindowKind) -> Error {
    let (partition, zone) = match kind {
        WindowKind::Session => (" [PARTITION BY (key, ...)]", ""),
        _ => ("", " [, time_zone => 'name']"),
    };
    let (keyword, spans) = (kind.keyword(), kind.spans().join(", "));
    error.with_hint(format!("Write {keyword}(relation{partition}, time column, {spans}{zone})."))
}

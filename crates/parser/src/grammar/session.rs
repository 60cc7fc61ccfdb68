//! `SET`, `SHOW` and `RESET`.

use weir_types::{Interval, IntervalField, MICROS_PER_SECOND, Result, TimeZone, error};

use super::Parser;
use crate::ast::{Ident, Set, Statement};

impl Parser<'_> {
    pub(super) fn set(&mut self) -> Result<Statement> {
        self.advance();
        let scoped = !matches!(self.peek(1), "=" | "to" | "." | "characteristics" | "authorization");
        let local = scoped && !self.eat("session") && self.eat("local");
        if !matches!(self.peek(1), "=" | "to" | ".")
            && let Some(statement) = self.set_phrase(local)?
        {
            return Ok(statement);
        }
        let name = self.setting_name()?;
        self.refuse(&[(&["from", "current"], "SET FROM CURRENT")])?;
        if !self.eat("to") {
            self.expect("=")?;
        }
        let values = if self.eat("default") { Vec::new() } else { self.list(Self::plain_value)? };
        Ok(Statement::Set(Set { name, values, local }))
    }

    /// What follows `SHOW` or `RESET`: a setting, or `None` for all.
    pub(super) fn shown_setting(&mut self) -> Result<Option<Ident>> {
        const PHRASES: [(&[&str], &str); 3] = [
            (&["time", "zone"], "timezone"),
            (&["transaction", "isolation", "level"], "transaction_isolation"),
            (&["session", "authorization"], "session_authorization"),
        ];
        self.advance();
        let position = self.position();
        if let Some((_, name)) = PHRASES.into_iter().find(|(phrase, _)| self.eat_all(phrase)) {
            return Ok(Some(Ident { name: name.to_owned(), position }));
        }
        if self.eat("all") { Ok(None) } else { self.setting_name().map(Some) }
    }

    /// The forms of `SET` that are not `name = value`.
    fn set_phrase(&mut self, local: bool) -> Result<Option<Statement>> {
        self.refuse(&[(&["catalog"], "SET CATALOG"), (&["xml", "option"], "SET XML OPTION")])?;
        if self.eat("constraints") {
            let names = if self.eat("all") { Vec::new() } else { self.list(Self::object_name)? };
            return Ok(Some(Statement::SetConstraints { names, deferred: self.either("deferred", "immediate")? }));
        }
        if self.eat_all(&["transaction", "snapshot"]) {
            return Ok(Some(Statement::SetSnapshot(self.string()?)));
        }
        if self.eat("transaction") {
            return Ok(Some(Statement::SetTransaction(self.transaction_modes()?)));
        }
        if self.peek(1) != "authorization" && self.eat_phrase("session", &["characteristics", "as", "transaction"])? {
            return Ok(Some(Statement::SetSessionCharacteristics(self.transaction_modes()?)));
        }
        let position = self.position();
        let (name, value) = if self.eat_all(&["time", "zone", "interval"]) {
            ("timezone", Some(self.zone_interval()?))
        } else if self.eat_all(&["time", "zone"]) {
            ("timezone", if self.eat("default") || self.eat("local") { None } else { Some(self.plain_value()?) })
        } else if self.eat("role") {
            ("role", Some(self.plain_value()?))
        } else if self.eat_all(&["session", "authorization"]) {
            ("session_authorization", if self.eat("default") { None } else { Some(self.plain_value()?) })
        } else if self.eat("schema") {
            ("search_path", Some(self.string()?))
        } else if self.eat("names") {
            let default = self.eat("default") || self.at_statement_end();
            ("client_encoding", if default { None } else { Some(self.string()?) })
        } else {
            return Ok(None);
        };
        let name = Ident { name: name.to_owned(), position };
        Ok(Some(Statement::Set(Set { name, values: Vec::from_iter(value), local })))
    }

    /// The name of the zone that is an interval east of Greenwich.
    fn zone_interval(&mut self) -> Result<String> {
        let text = self.string()?;
        let last = if self.eat("hour") && !self.eat_phrase("to", &["minute"])? {
            IntervalField::Hour
        } else {
            IntervalField::Second
        };
        let Interval { months, days, micros } = Interval::parse_fields(&text, IntervalField::Hour, last)?;
        let seconds =
            i32::try_from(micros / MICROS_PER_SECOND).ok().filter(|it| *it != i32::MIN && (months, days) == (0, 0));
        let invalid =
            || error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"TimeZone\": \"INTERVAL '{text}'\"");
        Ok(TimeZone::fixed(seconds.ok_or_else(invalid)?).name().to_owned())
    }

    fn setting_name(&mut self) -> Result<Ident> {
        let first = self.name()?;
        self.dotted(first)
    }
}

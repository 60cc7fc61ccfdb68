//! Keys, checks and foreign keys, on a column or on the table, and the clauses that say when they are checked.

use weir_types::{Result, error};

use super::Parser;
use crate::ast::{CheckConstraint, Constraints, ForeignKeyConstraint, Ident, KeyConstraint, ReferentialAction, Timing};

pub(super) enum Constraint {
    Key(KeyConstraint),
    Check(CheckConstraint),
    ForeignKey(ForeignKeyConstraint),
}

impl Constraint {
    pub fn add_to(self, constraints: &mut Constraints) {
        match self {
            Constraint::Key(key) => constraints.keys.push(key),
            Constraint::Check(check) => constraints.checks.push(check),
            Constraint::ForeignKey(key) => constraints.foreign_keys.push(key),
        }
    }
}

impl Parser<'_> {
    pub(super) fn at_table_constraint(&self) -> bool {
        matches!(self.peek(0), "constraint" | "primary" | "unique" | "check" | "foreign")
            || (self.at("exclude") && matches!(self.peek(1), "(" | "using"))
    }

    /// `altering` is for a table that is already there, and so may have an index to use.
    pub(super) fn table_constraint(&mut self, altering: bool) -> Result<Constraint> {
        let position = self.position();
        let name = self.after("constraint", Self::name)?;
        let mut constraint = if self.at("check") {
            Constraint::Check(self.check(name, position)?)
        } else if self.eat_phrase("foreign", &["key"])? {
            let columns = self.parenthesized_list(Self::name)?;
            Constraint::ForeignKey(self.references(name, columns, position)?)
        } else {
            Constraint::Key(self.key(name, None, position)?)
        };
        let at = self.position();
        let (timing, not_valid) = self.attributes(true)?;
        let fault = match &mut constraint {
            Constraint::Key(key) if key.using_index.is_some() && !altering => {
                "cannot use an existing index in CREATE TABLE"
            }
            Constraint::Key(key) if not_valid && key.primary => "PRIMARY KEY constraints cannot be marked NOT VALID",
            Constraint::Key(key) if not_valid && key.exclusion.is_some() => {
                "EXCLUDE constraints cannot be marked NOT VALID"
            }
            Constraint::Key(_) if not_valid => "UNIQUE constraints cannot be marked NOT VALID",
            Constraint::ForeignKey(_) if self.at_all(&["no", "inherit"]) => {
                "FOREIGN KEY constraints cannot be marked NO INHERIT"
            }
            Constraint::Check(_) if timing.is_deferrable() => "CHECK constraints cannot be marked DEFERRABLE",
            Constraint::Key(key) => {
                key.timing = timing;
                return Ok(constraint);
            }
            // A new table has no rows that could be left unchecked.
            Constraint::Check(check) => {
                check.not_valid = not_valid && altering;
                return Ok(constraint);
            }
            Constraint::ForeignKey(key) => {
                (key.timing, key.not_valid) = (timing, not_valid && altering);
                return Ok(constraint);
            }
        };
        Err(error!(FEATURE_NOT_SUPPORTED, "{fault}").at(at))
    }

    pub(super) fn column_constraint(
        &mut self,
        name: Option<Ident>,
        column: &Ident,
        position: usize,
    ) -> Result<Constraint> {
        if self.at("check") {
            return self.check(name, position).map(Constraint::Check);
        }
        if self.at("references") {
            let key = self.references(name, vec![column.clone()], position)?;
            return Ok(Constraint::ForeignKey(ForeignKeyConstraint { timing: self.attributes(false)?.0, ..key }));
        }
        let key = self.key(name, Some(column), position)?;
        Ok(Constraint::Key(KeyConstraint { timing: self.attributes(false)?.0, ..key }))
    }

    /// Tells whether `NULLS NOT DISTINCT` is written.
    pub(super) fn nulls_not_distinct(&mut self) -> Result<bool> {
        let negated = self.after("nulls", |parser| {
            let negated = parser.eat("not");
            parser.expect("distinct").map(|()| negated)
        })?;
        Ok(negated == Some(true))
    }

    pub(super) fn included_columns(&mut self) -> Result<Vec<Ident>> {
        Ok(self.after("include", |parser| parser.parenthesized_list(Self::included_column))?.unwrap_or_default())
    }

    fn included_column(&mut self) -> Result<Ident> {
        if self.at("(") || self.peek(1) == "(" {
            return Err(error!(FEATURE_NOT_SUPPORTED, "expressions are not supported in included columns"));
        }
        self.name()
    }

    /// The clause about timing that comes next, if one does.
    pub(super) fn timing_clause(&self) -> Option<&'static str> {
        match (self.peek(0), self.peek(1)) {
            ("deferrable", _) => Some("DEFERRABLE"),
            ("not", "deferrable") => Some("NOT DEFERRABLE"),
            ("initially", "deferred") => Some("INITIALLY DEFERRED"),
            ("initially", "immediate") => Some("INITIALLY IMMEDIATE"),
            _ => None,
        }
    }

    /// The timing, and whether `NOT VALID` is written, which it may be only `on_table`.
    pub(super) fn attributes(&mut self, on_table: bool) -> Result<(Timing, bool)> {
        let (mut deferrable, mut deferred, mut not_valid) = (None, None, false);
        loop {
            if on_table && self.eat_all(&["not", "valid"]) {
                not_valid = true;
                self.eat_all(&["no", "inherit"]);
                continue;
            }
            let (position, Some(clause)) = (self.position(), self.timing_clause()) else { break };
            self.skip(clause.split(' ').count());
            let (setting, value, clauses) = match clause.strip_prefix("INITIALLY ") {
                Some(mode) => (&mut deferred, mode == "DEFERRED", "INITIALLY IMMEDIATE/DEFERRED"),
                None => (&mut deferrable, clause == "DEFERRABLE", "DEFERRABLE/NOT DEFERRABLE"),
            };
            let error = match setting.replace(value) {
                Some(_) if !on_table => error!(SYNTAX_ERROR, "multiple {clauses} clauses not allowed"),
                Some(earlier) if earlier != value => error!(SYNTAX_ERROR, "conflicting constraint properties"),
                _ if (deferrable, deferred) == (Some(false), Some(true)) => {
                    error!(SYNTAX_ERROR, "constraint declared INITIALLY DEFERRED must be DEFERRABLE")
                }
                _ => continue,
            };
            return Err(error.at(position));
        }
        let timing = match (deferrable, deferred) {
            (_, Some(true)) => Timing::Deferred,
            (Some(true), _) => Timing::Immediate,
            _ => Timing::NotDeferrable,
        };
        Ok((timing, not_valid))
    }

    pub(super) fn check(&mut self, name: Option<Ident>, position: usize) -> Result<CheckConstraint> {
        self.advance();
        let expr = self.parenthesized(|parser| parser.sourced(Self::expr))?;
        // No table inherits from another, so every check is so.
        self.eat_phrase("no", &["inherit"])?;
        Ok(CheckConstraint { name, expr, not_valid: false, position })
    }

    /// A primary or unique key: of one column if it stands in that column's definition, else with its own list.
    fn key(&mut self, name: Option<Ident>, column: Option<&Ident>, position: usize) -> Result<KeyConstraint> {
        let primary = self.eat_phrase("primary", &["key"])?;
        let excludes = !primary && column.is_none() && self.eat("exclude");
        if !primary && !excludes {
            self.expect("unique")?;
        }
        let mut key = KeyConstraint {
            name,
            primary,
            columns: Vec::from_iter(column.cloned()),
            using_index: None,
            exclusion: excludes.then(|| self.exclusion().map(Box::new)).transpose()?,
            include: Vec::new(),
            nulls_not_distinct: false,
            timing: Timing::NotDeferrable,
            options: Vec::new(),
            tablespace: None,
            position,
        };
        if column.is_none() && !excludes && self.eat_phrase("using", &["index"])? {
            return Ok(KeyConstraint { using_index: Some(self.name()?), ..key });
        }
        key.nulls_not_distinct = !primary && !excludes && self.nulls_not_distinct()?;
        if column.is_none() {
            key.columns = if excludes { Vec::new() } else { self.parenthesized_list(Self::name)? };
            key.include = self.included_columns()?;
        }
        key.options = self.with_options()?;
        if self.eat_phrase("using", &["index", "tablespace"])? {
            key.tablespace = Some(self.name()?);
        }
        if let Some(exclusion) = &mut key.exclusion {
            exclusion.predicate = self.after("where", |parser| parser.parenthesized(|it| it.sourced(Self::expr)))?;
        }
        Ok(key)
    }

    fn references(
        &mut self,
        name: Option<Ident>,
        columns: Vec<Ident>,
        position: usize,
    ) -> Result<ForeignKeyConstraint> {
        self.expect("references")?;
        let (parent, parent_columns) = (self.object_name()?, self.optional_list(Self::name)?);
        if self.at_all(&["match", "partial"]) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "MATCH PARTIAL not yet implemented").at(self.position()));
        }
        let match_full = self.after("match", |parser| parser.either("full", "simple"))? == Some(true);
        let (mut on_update, mut on_delete, mut delete_sets) = (None, None, Vec::new());
        while self.at("on") && (on_update.is_none() || on_delete.is_none()) {
            let start = self.advance().start;
            if on_delete.is_none() && self.eat("delete") {
                let (action, sets) = self.referential_action()?;
                (on_delete, delete_sets) = (Some(action), sets);
                continue;
            }
            if on_update.is_some() || !self.eat("update") {
                return Err(self.unexpected());
            }
            let (action, sets) = self.referential_action()?;
            if !sets.is_empty() {
                let value = if action == ReferentialAction::SetNull { "NULL" } else { "DEFAULT" };
                let message = format!("a column list with SET {value} is only supported for ON DELETE actions");
                return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").at(start));
            }
            on_update = Some(action);
        }
        Ok(ForeignKeyConstraint {
            name,
            columns,
            parent,
            parent_columns,
            match_full,
            on_update: on_update.unwrap_or_default(),
            on_delete: on_delete.unwrap_or_default(),
            delete_sets,
            timing: Timing::NotDeferrable,
            not_valid: false,
            position,
        })
    }

    /// With the columns that it sets, if they are listed.
    fn referential_action(&mut self) -> Result<(ReferentialAction, Vec<Ident>)> {
        let action = if self.eat_phrase("no", &["action"])? {
            ReferentialAction::NoAction
        } else if self.eat("restrict") {
            ReferentialAction::Restrict
        } else if self.eat("cascade") {
            ReferentialAction::Cascade
        } else {
            self.expect("set")?;
            let to_null = self.either("null", "default")?;
            let action = if to_null { ReferentialAction::SetNull } else { ReferentialAction::SetDefault };
            return Ok((action, self.optional_list(Self::name)?));
        };
        Ok((action, Vec::new()))
    }
}

//! Cursors. They are the connection's, and a variable holds only a name.

use weir_parser::ast::pl::{Loop, Motion, Role, Slot, Source, Sql, Statement, Target};
use weir_parser::ast::{self, Declare, Ident, QueryBody};
use weir_types::{Result, Type, Value, error};

use super::site::{Scope, in_sql};
use super::sql::{not_a_query, shape_of};
use super::{Activation, Flow};
use crate::session::routine::{Shown, command_name};
use crate::session::{Arguments, Session};

impl Activation<'_> {
    pub(super) fn open(
        &mut self,
        cursor: Slot,
        arguments: &[(Slot, Sql)],
        scroll: Option<bool>,
        source: &Source,
        session: &mut Session,
    ) -> Result<()> {
        let name = match self.values[cursor].as_str() {
            Some(name) if session.cursors.contains_key(name) => {
                return Err(error!(DUPLICATE_CURSOR, "cursor \"{name}\" already in use"));
            }
            Some(name) => name.to_owned(),
            None if self.body.variables[cursor].is_constant => {
                let name = &self.body.variables[cursor].name;
                return Err(error!(ERROR_IN_ASSIGNMENT, "variable \"{name}\" is declared CONSTANT"));
            }
            None => loop {
                session.calls.plpgsql.portals += 1;
                let name = format!("<unnamed portal {}>", session.calls.plpgsql.portals);
                if !session.cursors.contains_key(&name) {
                    break name;
                }
            },
        };
        for (slot, argument) in arguments {
            let (value, ty) = self.evaluate(*argument, Some(self.types[*slot]), session)?;
            self.assign(*slot, value, ty, session)?;
        }
        let dynamic = match source {
            Source::Written(_) => None,
            Source::Dynamic { text, arguments } => Some(self.dynamic(*text, arguments, session)?),
        };
        let (statement, text, scope, values) = match (source, &dynamic) {
            (Source::Written(sql), _) => {
                let fragment = &self.body.fragments[*sql];
                (&fragment.statement, &fragment.text, self.scope(*sql), &self.values)
            }
            (_, Some(dynamic)) if dynamic.statements.len() == 1 => {
                let scope = Scope { unit: &self.code.unit, scope: None, types: &dynamic.types };
                (&dynamic.statements[0].statement, &dynamic.text, scope, &dynamic.values)
            }
            _ => return Err(error!(INVALID_CURSOR_DEFINITION, "cannot open multi-query plan as cursor")),
        };
        if let ast::Statement::Query(query) = statement
            && !query.with.iter().flat_map(|with| &with.tables).any(|it| matches!(it.query.body, QueryBody::Write(_)))
        {
            let (query, ident) = (ast::Query::clone(query), Ident { name: name.clone(), position: 0 });
            let declare = Declare { name: ident, scroll, binary: false, hold: false, query, text: text.clone() };
            let declared = session.declare(&declare, Arguments { types: &[], values, variables: Some(&scope) });
            declared.map_err(|error| in_sql(error, text, &Role::Statement, 0))?;
        } else {
            // A write or a command runs to its end here.
            let text = text.clone();
            let mut rows = match dynamic {
                Some(dynamic) => self.start_parsed(dynamic, session)?,
                None => self.start(source, session)?,
            };
            if rows.columns().is_none() {
                return Err(not_a_query(Some(&command_name(&text))));
            }
            let shown = rows.gather(self.body, session)?;
            session.declare_over(&name, &text, scroll != Some(false), shown)?;
        }
        self.assign(cursor, name.into(), Type::REFCURSOR, session)
    }

    pub(super) fn fetch(
        &mut self,
        cursor: Slot,
        motion: &Motion,
        targets: &[Target],
        session: &mut Session,
    ) -> Result<()> {
        let name = self.cursor_name(cursor)?;
        let shape = shape_of(&session.cursor(&name)?.columns)?;
        let mut count = |sql: &Sql| {
            let null = || error!(NULL_VALUE_NOT_ALLOWED, "relative or absolute cursor position is null");
            self.evaluate_as(*sql, Type::Int4, session)?.as_int().ok_or_else(null)
        };
        let motion = match motion {
            Motion::Fixed(motion) => *motion,
            Motion::Forward(sql) => ast::Motion::Over(count(sql)?),
            Motion::Backward(sql) => ast::Motion::Over(-count(sql)?),
            Motion::Absolute(sql) => ast::Motion::Absolute(count(sql)?),
            Motion::Relative(sql) => ast::Motion::Relative(count(sql)?),
        };
        let (mut walk, mut row) = (session.start_walk(&name, motion)?, None);
        self.row_count = session.walk(&mut walk, u64::MAX, |values, _| {
            row = (!targets.is_empty()).then(|| values.to_vec());
            Ok(())
        })?;
        self.assign_row(targets, row.as_deref(), shape, session)?;
        self.set_found(self.row_count > 0);
        Ok(())
    }

    pub(super) fn close(&mut self, cursor: Slot, session: &mut Session) -> Result<()> {
        let name = self.cursor_name(cursor)?;
        session.cursor(&name)?;
        session.cursors.remove(&name);
        Ok(())
    }

    pub(super) fn over_cursor(
        &mut self,
        each: (&Statement, &Loop),
        record: Slot,
        cursor: Slot,
        arguments: &[(Slot, Sql)],
        session: &mut Session,
    ) -> Result<Flow> {
        let Some(bound) = &self.body.variables[cursor].cursor else { return Ok(Flow::Next) };
        let given = self.values[cursor].clone();
        self.open(cursor, arguments, bound.scroll, &Source::Written(bound.query), session)?;
        let (name, targets) = (self.cursor_name(cursor)?, [Target { slot: record, field: None }]);
        let shape = shape_of(&session.cursor(&name)?.columns)?;
        // A cursor ends with its transaction, so a loop that may end that reads all its rows first.
        let at_once = if each.1.may_commit && self.call.may_commit { i64::MAX } else { 1 };
        let (mut found, mut end) = (false, None);
        while end.is_none() && !(found && at_once > 1) {
            let mut rows = Shown { memory: Some(session.shared.budget.reservation()), ..Shown::default() };
            let mut walk = session.start_walk(&name, ast::Motion::Over(at_once))?;
            if session.walk(&mut walk, u64::MAX, |row, _| rows.push(row))? == 0 {
                break;
            }
            for row in &rows.rows {
                self.assign_row(&targets, Some(row), shape, session)?;
                (found, end) = (true, self.round(each, session)?);
                if end.is_some() {
                    break;
                }
            }
        }
        session.cursors.remove(&name);
        self.values[cursor] = given;
        self.set_found(found);
        Ok(end.unwrap_or(Flow::Next))
    }

    fn cursor_name(&self, cursor: Slot) -> Result<String> {
        let name = &self.body.variables[cursor].name;
        match &self.values[cursor] {
            _ if self.types[cursor].plain() != Type::REFCURSOR => {
                Err(error!(DATATYPE_MISMATCH, "variable \"{name}\" must be of type cursor or refcursor"))
            }
            Value::Text(name) => Ok(name.to_string()),
            _ => Err(error!(NULL_VALUE_NOT_ALLOWED, "cursor variable \"{name}\" is null")),
        }
    }
}

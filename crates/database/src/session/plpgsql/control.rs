//! Blocks and their handlers, branches and loops.

use weir_parser::ast::pl::{Block, Kind, Loop, Over, Slot, Sql, Statement, Target};
use weir_types::{Array, Error, Result, SqlState, Type, Value, error};

use super::{Activation, Flow};
use crate::session::Session;

/// Rounds of a loop between two looks at the interrupt.
const TICKS: u32 = 16;

impl Activation<'_> {
    pub(super) fn block(&mut self, block: &Block, session: &mut Session) -> Result<Flow> {
        for slot in &block.declared {
            session.reach(block.line, "during statement block local variable initialization");
            self.initialize(*slot, session)?;
        }
        let flow = match block.handlers.is_empty() {
            true => self.statements(&block.statements, session)?,
            false => self.guarded(block, session)?,
        };
        Ok(if flow == Flow::Exit(block.label) { Flow::Next } else { flow })
    }

    /// One round of a loop. `Some` ends the loop.
    pub(super) fn round(&mut self, (at, each): (&Statement, &Loop), session: &mut Session) -> Result<Option<Flow>> {
        let flow = self.statements(&each.statements, session)?;
        session.reach(at.line, at.name);
        self.ticks = self.ticks.wrapping_add(1);
        if self.ticks.is_multiple_of(TICKS) {
            session.context.interrupt.check()?;
        }
        Ok(match flow {
            Flow::Next => None,
            Flow::Continue(label) if label == each.label => None,
            Flow::Exit(label) if label == each.label => Some(Flow::Next),
            _ => Some(flow),
        })
    }

    fn initialize(&mut self, slot: Slot, session: &mut Session) -> Result<()> {
        let (variable, ty) = (&self.body.variables[slot], self.code.unit.types[slot]);
        (self.values[slot], self.types[slot]) = (Value::Null, ty);
        let (value, from) = match variable.default {
            Some(default) => self.evaluate(default, Some(ty), session)?,
            None if variable.cursor.is_some() => (variable.name.as_str().into(), ty),
            None if ty.underlying().is_some() => (Value::Null, ty.plain()),
            None => return Ok(()),
        };
        self.assign(slot, value, from, session)
    }

    fn guarded(&mut self, block: &Block, session: &mut Session) -> Result<Flow> {
        let savepoint = session.begin_subtransaction()?;
        let outcome = self.statements(&block.statements, session);
        session.end_subtransaction(savepoint, outcome.is_ok());
        let Err(error) = outcome else { return outcome };
        let catches = |condition: &Option<SqlState>| match condition {
            _ if error.code == SqlState::ADMIN_SHUTDOWN && session.context.interrupt.check().is_err() => false,
            _ if session.stage.as_ref().is_some_and(|stage| stage.hides(&error)) => false,
            Some(code) => code.covers(error.code),
            None => ![SqlState::QUERY_CANCELED, SqlState::ASSERT_FAILURE].contains(&error.code),
        };
        let Some(handler) = block.handlers.iter().find(|handler| handler.conditions.iter().any(catches)) else {
            return Err(error);
        };
        let (interrupt, is_cancel) = (&session.context.interrupt, error.code == SqlState::QUERY_CANCELED);
        if is_cancel && interrupt.check().is_err() && !interrupt.reprieve(session.context.effective().statement_timeout)
        {
            return Err(error);
        }
        let error = self.traced(error, session);
        self.values[block.caught] = error.code.as_str().into();
        self.values[block.caught + 1] = error.message.as_str().into();
        let outer = self.handled.replace(error);
        let flow = self.statements(&handler.statements, session);
        self.handled = outer;
        flow
    }

    fn statements(&mut self, statements: &[Statement], session: &mut Session) -> Result<Flow> {
        for statement in statements {
            session.reach(statement.line, statement.name);
            let flow = self.statement(statement, session)?;
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&mut self, statement: &Statement, session: &mut Session) -> Result<Flow> {
        match &statement.kind {
            Kind::Block(block) => return self.block(block, session),
            Kind::If { branches, otherwise } => {
                let chosen = self.choose(branches, session)?;
                return self.statements(chosen.unwrap_or(otherwise), session);
            }
            Kind::Case { subject, branches, otherwise } => {
                if let Some((slot, sql)) = subject {
                    let (value, ty) = self.evaluate(*sql, None, session)?;
                    self.assign(*slot, value, ty, session)?;
                }
                let missing =
                    || error!(CASE_NOT_FOUND, "case not found").with_hint("CASE statement is missing ELSE part.");
                let chosen = self.choose(branches, session)?.or(otherwise.as_deref()).ok_or_else(missing)?;
                return self.statements(chosen, session);
            }
            Kind::Loop(each) => return self.any_loop((statement, each), session),
            Kind::Leave { exits, label, condition } => {
                if condition.map_or(Ok(true), |condition| self.holds(condition, session))? {
                    return Ok(if *exits { Flow::Exit(*label) } else { Flow::Continue(*label) });
                }
            }
            Kind::Return(value) => {
                if let Some(value) = value {
                    (self.returned.value, self.returned_type) =
                        self.evaluate(*value, Some(self.call.result), session)?;
                }
                return Ok(Flow::Return);
            }
            Kind::Assign(sql) => self.assignment(*sql, session)?,
            Kind::ReturnNext(value) => self.return_next(*value, session)?,
            Kind::ReturnQuery(source) => self.return_query(source, session)?,
            Kind::Raise(raise) => self.raise(raise, session)?,
            Kind::Assert { condition, message } => self.assert(*condition, *message, session)?,
            Kind::Run { source, into } => self.run_sql(source, into.as_ref(), session)?,
            Kind::Perform(sql) => self.perform(*sql, session)?,
            Kind::Call(sql) => self.call_or_do(*sql, session)?,
            Kind::Diagnostics(items) => self.diagnostics(items, session)?,
            Kind::Open { cursor, arguments, scroll, source } => {
                self.open(*cursor, arguments, *scroll, source, session)?
            }
            Kind::Fetch { cursor, motion, targets } => self.fetch(*cursor, motion, targets, session)?,
            Kind::Close(cursor) => self.close(*cursor, session)?,
            Kind::End { commits, chain } => self.end_transaction(*commits, *chain, session)?,
        }
        Ok(Flow::Next)
    }

    fn choose<'s>(
        &mut self,
        branches: &'s [(Sql, Vec<Statement>)],
        session: &mut Session,
    ) -> Result<Option<&'s [Statement]>> {
        for (condition, statements) in branches {
            if self.holds(*condition, session)? {
                return Ok(Some(statements));
            }
        }
        Ok(None)
    }

    fn any_loop(&mut self, each: (&Statement, &Loop), session: &mut Session) -> Result<Flow> {
        let condition = match &each.1.over {
            Over::Forever => None,
            Over::While(condition) => Some(*condition),
            Over::Integers { slot, from, to, step, reverse } => {
                let from = self.bound(*from, "lower bound", session)?;
                let to = self.bound(*to, "upper bound", session)?;
                let step = step.map_or(Ok(1), |step| self.bound(step, "BY value", session))?;
                if step <= 0 {
                    return Err(error!(INVALID_PARAMETER_VALUE, "BY value of FOR loop must be greater than zero"));
                }
                let (count, step) = if *reverse { (from - to, -step) } else { (to - from, step) };
                let values = (0..=count.div_euclid(step.abs())).map(|round| from + round * step);
                return self.over(each, values, session, |this, value, _| {
                    this.values[*slot] = Value::Int(value);
                    Ok(())
                });
            }
            Over::Rows { targets, source } => return self.over_rows(each, targets, source, session),
            Over::Cursor { record, cursor, arguments } => {
                return self.over_cursor(each, *record, *cursor, arguments, session);
            }
            Over::Elements { targets, slice, array } => {
                return self.over_elements(each, targets, *slice, *array, session);
            }
        };
        while condition.map_or(Ok(true), |condition| self.holds(condition, session))? {
            if let Some(flow) = self.round(each, session)? {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    /// Runs a round for each item, once `take` has stored it, and then sets `found`.
    pub(super) fn over<T>(
        &mut self,
        each: (&Statement, &Loop),
        items: impl IntoIterator<Item = T>,
        session: &mut Session,
        mut take: impl FnMut(&mut Self, T, &mut Session) -> Result<()>,
    ) -> Result<Flow> {
        let (mut found, mut end) = (false, None);
        for item in items {
            take(self, item, session)?;
            (found, end) = (true, self.round(each, session)?);
            if end.is_some() {
                break;
            }
        }
        self.set_found(found);
        Ok(end.unwrap_or(Flow::Next))
    }

    fn bound(&mut self, sql: Sql, what: &str, session: &mut Session) -> Result<i64> {
        let value = self.evaluate_as(sql, Type::Int4, session)?;
        value.as_int().ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "{what} of FOR loop cannot be null"))
    }

    fn over_elements(
        &mut self,
        each: (&Statement, &Loop),
        targets: &[Target],
        slice: usize,
        array: Sql,
        session: &mut Session,
    ) -> Result<Flow> {
        let (array, ty) = self.evaluate(array, None, session)?;
        let (array, element) = match (array, ty.element()) {
            (Value::Array(array), Some(element)) => (array, element),
            (Value::Null, _) => return Err(error!(NULL_VALUE_NOT_ALLOWED, "FOREACH expression must not be null")),
            _ => {
                return Err(error!(
                    DATATYPE_MISMATCH,
                    "FOREACH expression must yield an array, not type {}",
                    ty.base()
                ));
            }
        };
        let all = array.dimensions();
        let range =
            || error!(ARRAY_SUBSCRIPT_ERROR, "slice dimension ({slice}) is out of the valid range 0..{}", all.len());
        let inner = &all[all.len().checked_sub(slice).ok_or_else(range)?..];
        let takes_array = matches!(targets, [Target { slot, field: None }] if self.types[*slot].element().is_some());
        if targets[0].field.is_none() && takes_array != (slice > 0) {
            return Err(mismatched_variable(slice));
        }
        let length = inner.iter().map(|dimension| dimension.length).product::<usize>().max(1);
        self.over(each, array.chunks(length), session, |this, items, session| match targets {
            [target] if slice > 0 => this.assign_to(target, Array::new(items.to_vec(), inner)?.into(), ty, session),
            [target] => this.assign_to(target, items[0].clone(), element, session),
            _ if element.is_record() => this.assign_row(targets, items[0].as_record(), element, session),
            _ => Err(error!(DATATYPE_MISMATCH, "cannot assign non-composite value to a row variable")),
        })
    }
}

fn mismatched_variable(slice: usize) -> Error {
    match slice {
        0 => error!(DATATYPE_MISMATCH, "FOREACH loop variable must not be of an array type"),
        _ => error!(DATATYPE_MISMATCH, "FOREACH ... SLICE loop variable must be of an array type"),
    }
}

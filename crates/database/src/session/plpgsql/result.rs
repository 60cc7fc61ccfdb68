//! What a function returns.

use weir_parser::ast::pl::{Source, Sql};
use weir_types::{Result, Type, Value, error};

use super::{Activation, Flow};
use crate::session::Session;

impl Activation<'_> {
    /// Makes the result, once the body has run.
    pub(super) fn finish(&mut self, flow: Flow, session: &mut Session) -> Result<()> {
        let (routine, unit) = (self.call.routine, &self.code.unit);
        self.returned.value = match unit.result {
            _ if routine.returns_set => return Ok(()),
            _ if !unit.outputs.is_empty() => self.outputs(),
            Type::Void => "".into(),
            _ if flow != Flow::Return => {
                session.reach(0, "");
                let kind = if routine.is_trigger() { "trigger procedure" } else { "function" };
                return Err(error!(NO_RETURN_STATEMENT, "control reached end of {kind} without RETURN"));
            }
            // What such a trigger returns is of no interest.
            _ if self.call.firing.is_some_and(|it| it.old.is_null() && it.new.is_null()) => Value::Null,
            _ => {
                let (value, is_trigger) = (std::mem::take(&mut self.returned.value), self.call.firing.is_some());
                let (doing, mismatch) = match is_trigger {
                    true => (
                        "during function exit",
                        "returned row structure does not match the structure of the triggering table",
                    ),
                    false => (
                        "while casting return value to function's return type",
                        "returned record type does not match expected record type",
                    ),
                };
                self.check_composite(&value, self.returned_type)?;
                session.reach(0, doing);
                self.result_of(value, self.returned_type, mismatch, session)?
            }
        };
        Ok(())
    }

    pub(super) fn return_next(&mut self, sql: Option<Sql>, session: &mut Session) -> Result<()> {
        let Some(sql) = sql else { return self.returned.push(self.outputs(), session) };
        let (value, ty) = self.evaluate(sql, Some(self.call.result), session)?;
        self.check_composite(&value, ty)?;
        let value = self.result_of(value, ty, "wrong record type supplied in RETURN NEXT", session)?;
        self.returned.push(value, session)
    }

    pub(super) fn return_query(&mut self, source: &Source, session: &mut Session) -> Result<()> {
        let (mut rows, result) = (self.start(source, session)?, self.code.unit.result);
        if rows.columns().is_none() {
            let error = error!(SYNTAX_ERROR, "{} query does not return tuples", rows.command().unwrap_or("utility"));
            return Err(rows.in_statement(error, self.body));
        }
        // A lone output that is a record is still that record's columns.
        let (shape, is_row) = (rows.shape()?, result.is_record());
        let given = types_of(shape).unwrap_or_default();
        if let Some(wanted) = if is_row { types_of(result) } else { Some(vec![result]) } {
            let checked = check_structure(&given, &wanted, "structure of query does not match function result type");
            checked.map_err(|error| rows.in_statement(error, self.body))?;
        }
        self.row_count = 0;
        while let Some(row) = rows.next(self.body, session)? {
            let (value, ty) = if is_row { (Value::Record(row.into()), shape) } else { (row[0].clone(), given[0]) };
            let value = session.convert(value, ty, result)?;
            self.returned.push(value, session)?;
            self.row_count += 1;
        }
        self.set_found(self.row_count > 0);
        Ok(())
    }

    fn outputs(&self) -> Value {
        match &self.code.unit.outputs[..] {
            [only] if !self.call.routine.is_procedure() => self.values[*only].clone(),
            all => Value::Record(all.iter().map(|slot| self.values[*slot].clone()).collect()),
        }
    }

    fn check_composite(&self, value: &Value, ty: Type) -> Result<()> {
        if self.call.result.is_record() && !ty.is_record() && !value.is_null() {
            return Err(error!(
                DATATYPE_MISMATCH,
                "cannot return non-composite value from function returning composite type"
            ));
        }
        Ok(())
    }

    fn result_of(&self, value: Value, from: Type, mismatch: &str, session: &mut Session) -> Result<Value> {
        let to = self.code.unit.result;
        if from != to
            && let (Some(row), Some(wanted)) = (value.as_record(), types_of(to))
        {
            // With no type to go by, only the number of fields can be wrong.
            let any = || (0..row.len()).map(|at| wanted.get(at).copied().unwrap_or(Type::Text)).collect();
            check_structure(&types_of(from).unwrap_or_else(any), &wanted, mismatch)?;
        }
        if let (Value::Record(row), true) = (&value, to == Type::RECORD && from.fields().is_some()) {
            session.context.shapes.note(row, from);
            return Ok(value);
        }
        session.convert(value, from, to)
    }
}

fn types_of(record: Type) -> Option<Vec<Type>> {
    Some(record.fields()?.iter().map(|field| field.ty).collect())
}

fn check_structure(given: &[Type], wanted: &[Type], message: &str) -> Result<()> {
    let differs = |(given, wanted): (&Type, &Type)| {
        given.base().oid() != wanted.base().oid() && !(given.is_record() && *wanted == Type::RECORD)
    };
    let detail = match given.iter().zip(wanted).position(differs) {
        Some(at) => {
            format!("Returned type {} does not match expected type {} in column {}.", given[at], wanted[at], at + 1)
        }
        None if given.len() == wanted.len() => return Ok(()),
        None => {
            let (given, wanted) = (given.len(), wanted.len());
            format!("Number of returned columns ({given}) does not match expected column count ({wanted}).")
        }
    };
    Err(error!(DATATYPE_MISMATCH, "{message}").with_detail(detail))
}

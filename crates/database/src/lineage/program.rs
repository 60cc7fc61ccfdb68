//! A body in PL/pgSQL.
//!
//! Its statements are gone through once, in the order of the text, and every branch counts. That order is what gives a
//! `record` its shape, and a cursor its query, before they are read. `EXECUTE` is followed only if its text is a literal.

use hashbrown::HashMap;
use weir_parser::ast::pl::{self, Block, Body, Conflict, Kind, Over, Role, Slot, Source, Sql, Target};
use weir_parser::ast::{ExprKind, Literal, QueryBody, Statement};
use weir_plan::{Numbered, Routine, Variables};
use weir_types::{Result, Type};

use super::Survey;
use super::flow::{Derived, Frame, Variable, record, scalar};
use super::statement::Outputs;
use crate::session::Session;

struct Program<'p, 'a> {
    survey: &'p mut Survey<'a>,
    body: &'p Body,
    frame: Frame,
    /// By slot: as declared, and with the shapes that they have been given so far.
    declared: Vec<Type>,
    types: Vec<Type>,
    cursors: HashMap<Slot, Outputs>,
    /// By fragment.
    is_traced: Vec<bool>,
    returns_record: bool,
}

struct Scope<'p> {
    body: &'p Body,
    scope: usize,
    types: &'p [Type],
}

impl Survey<'_> {
    pub fn program(&mut self, routine: &Routine, (types, result): (&[Type], Type), frame: Frame) -> Result<()> {
        let Some((body, types)) = self.bind(|env| Session::outline(routine, (types, result), env))? else {
            return Ok(());
        };
        let mut program = Program {
            survey: self,
            body: &body,
            frame,
            declared: types.clone(),
            types,
            cursors: HashMap::new(),
            is_traced: vec![false; body.fragments.len()],
            returns_record: result.is_record(),
        };
        program.block(&body.block)?;
        // What is left gives no value to anything, but may call what writes.
        for sql in 0..body.fragments.len() {
            if !program.is_traced[sql] {
                program.trace(sql)?;
            }
        }
        let slots = routine.modes.iter().enumerate().filter(|(_, mode)| mode.is_output()).map(|(slot, _)| slot);
        let returned = match &Vec::from_iter(slots)[..] {
            [] => return Ok(()),
            &[only] if !routine.is_procedure() => program.value_of(only),
            slots => record(slots.iter().map(|slot| Variable(frame, *slot).read(None))),
        };
        self.flow.assign(frame.result(), &returned)
    }
}

impl Program<'_, '_> {
    fn block(&mut self, block: &Block) -> Result<()> {
        for slot in &block.declared {
            self.body.variables[*slot].default.map_or(Ok(()), |default| self.assign(*slot, default))?;
        }
        self.statements(&block.statements)?;
        block.handlers.iter().try_for_each(|handler| self.statements(&handler.statements))
    }

    fn statements(&mut self, statements: &[pl::Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(&statement.kind))
    }

    fn statement(&mut self, kind: &Kind) -> Result<()> {
        match kind {
            Kind::Block(block) => self.block(block),
            Kind::Assign(sql) if let Role::Assignment(slot, _) = self.body.fragments[*sql].role => {
                self.assign(slot, *sql)
            }
            Kind::If { branches, otherwise } => {
                branches.iter().map(|(_, then)| then).chain([otherwise]).try_for_each(|it| self.statements(it))
            }
            Kind::Case { subject, branches, otherwise } => {
                subject.iter().try_for_each(|(slot, value)| self.assign(*slot, *value))?;
                branches.iter().map(|(_, then)| then).chain(otherwise).try_for_each(|it| self.statements(it))
            }
            Kind::Loop(repeated) => self.over(&repeated.over).and_then(|()| self.statements(&repeated.statements)),
            Kind::Return(Some(sql)) | Kind::ReturnNext(Some(sql)) => {
                self.value(*sql)?.map_or(Ok(()), |(_, value)| self.survey.flow.assign(self.frame.result(), &value))
            }
            Kind::ReturnQuery(source) => {
                let value = match &self.rows(source)?[..] {
                    [(only, value)] if !self.returns_record || only.ty.is_record() => value.clone(),
                    row => record(row.iter().map(|(_, value)| value.whole.clone())),
                };
                self.survey.flow.assign(self.frame.result(), &value)
            }
            Kind::Run { source, into } => {
                let row = self.rows(source)?;
                into.iter().try_for_each(|into| self.store(&into.targets, &row))
            }
            Kind::Perform(sql) | Kind::Call(sql) => self.trace(*sql).map(drop),
            Kind::Open { cursor, arguments, source, .. } => {
                arguments.iter().try_for_each(|(slot, value)| self.assign(*slot, *value))?;
                let row = self.rows(source)?;
                self.cursors.insert(*cursor, row);
                Ok(())
            }
            Kind::Fetch { cursor, targets, .. } => {
                self.cursors.get(cursor).cloned().map_or(Ok(()), |row| self.store(targets, &row))
            }
            _ => Ok(()),
        }
    }

    fn over(&mut self, over: &Over) -> Result<()> {
        match over {
            Over::Forever | Over::While(_) => Ok(()),
            Over::Integers { slot, from, to, .. } => [from, to].into_iter().try_for_each(|it| self.assign(*slot, *it)),
            Over::Rows { targets, source } => self.rows(source).and_then(|row| self.store(targets, &row)),
            Over::Cursor { record, cursor, arguments } => {
                arguments.iter().try_for_each(|(slot, value)| self.assign(*slot, *value))?;
                let Some(bound) = &self.body.variables[*cursor].cursor else { return Ok(()) };
                self.trace(bound.query).and_then(|row| self.store(&[Target { slot: *record, field: None }], &row))
            }
            Over::Elements { targets, array, .. } => {
                let Some((ty, array)) = self.value(*array)? else { return Ok(()) };
                let element = (ty.element().unwrap_or(ty), scalar(array.whole));
                targets.iter().try_for_each(|target| self.put(target, &element))
            }
        }
    }

    fn rows(&mut self, source: &Source) -> Result<Outputs> {
        let (text, arguments) = match source {
            Source::Written(sql) => return self.trace(*sql),
            Source::Dynamic { text, arguments } => (literal(&self.body.fragments[*text].statement), arguments),
        };
        let (frame, mut types, mut row) = (self.survey.flow.frame(), Vec::new(), None);
        for (slot, argument) in arguments.iter().enumerate() {
            let (ty, value) = self.value(*argument)?.unwrap_or((Type::Text, scalar(Vec::new())));
            self.survey.flow.assign(Variable(frame, slot), &value)?;
            types.push(ty);
        }
        for parsed in weir_parser::parse(text.unwrap_or_default()).unwrap_or_default() {
            row = self.survey.statement(&parsed.statement, (&Numbered(&types), frame))?;
        }
        Ok(row.unwrap_or_default())
    }

    /// Has no columns if they are not known.
    fn trace(&mut self, sql: Sql) -> Result<Outputs> {
        self.is_traced[sql] = true;
        let pl::Fragment { role, statement, scope, .. } = &self.body.fragments[sql];
        let scope = Scope { body: self.body, scope: *scope, types: &self.types };
        let outputs = match (role, statement) {
            (Role::Expression | Role::Assignment(..), Statement::Query(query)) => {
                let part = if let Role::Assignment(slot, path) = role {
                    Some((scope.variable(*slot), &path[..]))
                } else {
                    None
                };
                self.survey.traced(self.frame, |env| weir_plan::trace_expression(query, part, &scope, env))
            }
            _ => self.survey.statement(statement, (&scope, self.frame)),
        };
        Ok(outputs?.unwrap_or_default())
    }

    fn value(&mut self, sql: Sql) -> Result<Option<(Type, Derived)>> {
        Ok(self.trace(sql)?.pop().map(|(field, value)| (field.ty, value)))
    }

    fn value_of(&self, slot: Slot) -> Derived {
        Variable(self.frame, slot).value(self.types[slot].fields().unwrap_or_default().len())
    }

    fn assign(&mut self, slot: Slot, sql: Sql) -> Result<()> {
        self.value(sql)?.map_or(Ok(()), |value| self.put(&Target { slot, field: None }, &value))
    }

    /// `INTO`
    fn store(&mut self, targets: &[Target], row: &Outputs) -> Result<()> {
        match targets {
            [only] if only.field.is_none() && self.types[only.slot].is_record() && !row.is_empty() => {
                let ty = Type::row(row.iter().map(|(field, _)| field.clone()).collect()).unwrap_or(Type::RECORD);
                self.put(only, &(ty, record(row.iter().map(|(_, value)| value.whole.clone()))))
            }
            _ => {
                targets.iter().zip(row).try_for_each(|(target, (it, value))| self.put(target, &(it.ty, value.clone())))
            }
        }
    }

    fn put(&mut self, &Target { slot, ref field }: &Target, (ty, value): &(Type, Derived)) -> Result<()> {
        let variable = Variable(self.frame, slot);
        let Some(name) = field else {
            if [Type::RECORD, Type::Unknown].contains(&self.declared[slot]) {
                self.types[slot] = *ty;
            }
            return self.survey.flow.assign(variable, value);
        };
        let place = self.types[slot].fields().unwrap_or_default().iter().position(|field| field.name == *name);
        place.map_or(Ok(()), |at| self.survey.flow.assign_field(variable, at, &value.whole))
    }
}

impl Scope<'_> {
    fn variable(&self, slot: Slot) -> weir_plan::Variable<'_> {
        weir_plan::Variable { name: &self.body.variables[slot].name, slot, ty: self.types[slot] }
    }
}

impl Variables for Scope<'_> {
    fn find(&self, parts: &[String]) -> Option<(weir_plan::Variable<'_>, usize)> {
        let find = |parts: &[String]| self.body.names.find(self.scope, parts, |slot| self.types[slot].is_record());
        // The hidden columns of a step's row are parameters of their own.
        let hidden = parts.get(1).filter(|_| parts[0] == "new").and_then(|field| find(&[format!("new.{field}")]));
        hidden.map(|(slot, _)| (slot, 2)).or_else(|| find(parts)).map(|(slot, used)| (self.variable(slot), used))
    }

    /// Where the name of a variable is a column's too, a run may fail. Lineage goes on.
    fn conflict(&self) -> Conflict {
        self.body.conflict.unwrap_or(Conflict::UseColumn)
    }
}

/// The string that an expression is.
fn literal(expression: &Statement) -> Option<&str> {
    let Statement::Query(query) = expression else { return None };
    let QueryBody::Select(select) = &query.body else { return None };
    if let ExprKind::Literal(Literal::String(text)) = &select.items.first()?.expr.kind { Some(text) } else { None }
}

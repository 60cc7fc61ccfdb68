//! Prepared statements, from the extended protocol or from `PREPARE`.

use std::sync::Arc;

use parking_lot::Mutex;
use weir_parser::ast;
use weir_plan::{ObjectId, Parameters};
use weir_types::{Budget, Error, Purpose, Reservation, Result, Type, error};

use super::{Compiled, Session};
use crate::metrics::Kind;
use crate::{Description, ResultColumn, command, footprint, stack};

/// A connection may have this many short statements even at the memory limit, since some drivers prepare all that
/// they run.
const ALWAYS_ALLOWED: usize = 16;

pub struct Prepared {
    pub text: Box<str>,
    pub description: Description,
    pub body: Body,
    pub kind: Kind,
    pub origin: Origin,
    memory: Option<Reservation>,
}

/// When a statement got its name, and by which `PREPARE`.
#[derive(Default)]
pub struct Origin {
    pub time: Option<weir_types::Timestamp>,
    pub command: Option<Box<str>>,
}

pub enum Body {
    Empty,
    Command(ast::Statement),
    /// The last plan that reads live views as they are stored, and the last that expands some.
    Plan(Mutex<[Arc<Compiled>; 2]>),
}

impl Session {
    pub fn prepare(&mut self, text: &str, types: &[Type]) -> Result<Prepared> {
        self.key.set_prepared(text, types);
        if let Some(plan) = self.cached(&[]) {
            self.check_not_failed()?;
            let mut found = Some(plan);
            let (plan, _) = self.lock_to_describe(|session, expand| {
                found.take().map_or_else(|| session.plan_text(text, types, expand), Ok)
            })?;
            return Ok(Prepared::planned(text, plan));
        }
        let _memory = footprint::reserve_for_text(text, &self.shared.budget)?;
        stack::deep(|| match parse_one(text)? {
            None => {
                let description = Description { parameters: settled(types), columns: None };
                Ok(Prepared {
                    text: text.into(),
                    description,
                    body: Body::Empty,
                    kind: Kind::Other,
                    origin: Origin::default(),
                    memory: None,
                })
            }
            Some(parsed) => self.prepare_parsed(text, parsed, types),
        })
    }

    /// `parsed` is the statement in `text`, though its positions may be those of a longer text.
    pub fn prepare_parsed(&mut self, text: &str, parsed: ast::Statement, types: &[Type]) -> Result<Prepared> {
        if !command::ends_failure(&parsed) {
            self.check_not_failed()?;
        }
        if parsed.has_plan() {
            self.key.set_prepared(text, types);
            // The locks keep the description true until the transaction ends.
            let (plan, _) = self.lock_to_describe(|session, expand| {
                session.compile_and_cache(text, &parsed, Parameters::Given(types), expand)
            })?;
            return Ok(Prepared::planned(text, plan));
        }
        let parameters = command::parameter_types(self, &parsed, types)?.map_or_else(|| settled(types), Arc::from);
        let description = Description { parameters, columns: command::columns(self, &parsed)? };
        Ok(Prepared {
            text: text.into(),
            description,
            kind: Kind::of(&parsed),
            body: Body::Command(parsed),
            origin: Origin::default(),
            memory: None,
        })
    }

    pub fn add_statement(&mut self, name: &str, mut prepared: Prepared) -> Result<()> {
        if !name.is_empty() && self.statements.contains_key(name) {
            return Err(error!(DUPLICATE_PREPARED_STATEMENT, "prepared statement \"{name}\" already exists"));
        }
        prepared.origin.time = Some(self.context.statement_time);
        let bytes = name.len() + prepared.bytes();
        if bytes >= Budget::STEP || (!name.is_empty() && self.statements.len() >= ALWAYS_ALLOWED) {
            let memory = prepared.memory.insert(self.shared.budget.lasting(Purpose::Statement));
            memory.grow(bytes.next_multiple_of(Budget::FINE_STEP))?;
        }
        self.statements.insert(name.to_owned(), Arc::new(prepared));
        Ok(())
    }

    pub fn statement(&self, name: &str) -> Result<Arc<Prepared>> {
        self.statements.get(name).cloned().ok_or_else(|| match name {
            "" => error!(INVALID_SQL_STATEMENT_NAME, "unnamed prepared statement does not exist"),
            _ => error!(INVALID_SQL_STATEMENT_NAME, "prepared statement \"{name}\" does not exist"),
        })
    }

    /// The statement's plan, made again if it no longer holds.
    pub fn prepared_plan(&mut self, prepared: &Prepared, expand: &[ObjectId]) -> Result<Arc<Compiled>> {
        let Body::Plan(plans) = &prepared.body else { return Err(Error::internal("a command has no plan")) };
        let plan = &mut plans.lock()[usize::from(!expand.is_empty())];
        if !self.with_conditions(expand, |conditions| plan.holds_for(conditions)) {
            *plan = self.replan(prepared, expand)?;
        }
        Ok(plan.clone())
    }

    fn plan_text(&mut self, text: &str, types: &[Type], expand: &[ObjectId]) -> Result<Arc<Compiled>> {
        self.key.set_prepared(text, types);
        let compile = |parsed: &ast::Statement| self.compile_and_cache(text, parsed, Parameters::Given(types), expand);
        self.cached(expand).map_or_else(|| with_syntax(text, &self.shared.budget, compile), Ok)
    }

    fn replan(&mut self, prepared: &Prepared, expand: &[ObjectId]) -> Result<Arc<Compiled>> {
        let types: Vec<_> =
            prepared.description.parameters.iter().map(|ty| self.context.catalog.current_type(*ty)).collect();
        let plan = self.plan_text(&prepared.text, &types, expand)?;
        if !shape(&plan.columns).eq(shape(&prepared.description.columns)) {
            let mut error = error!(FEATURE_NOT_SUPPORTED, "cached plan must not change result type");
            // On seeing this, asyncpg and JDBC prepare the statement again.
            error.routine = Some("RevalidateCachedQuery");
            return Err(error);
        }
        Ok(plan)
    }
}

impl Prepared {
    pub fn with_syntax<T>(&self, budget: &Budget, work: impl FnOnce(&ast::Statement) -> Result<T>) -> Result<T> {
        with_syntax(&self.text, budget, work)
    }

    pub fn ends_failure(&self) -> bool {
        matches!(&self.body, Body::Command(parsed) if command::ends_failure(parsed))
    }

    /// A plan counts in full, since it outlives its place in the cache.
    fn bytes(&self) -> usize {
        let body = match &self.body {
            Body::Empty => 0,
            Body::Command(_) => footprint::of_tree(&self.text),
            Body::Plan(plans) => plans.lock()[0].bytes,
        };
        size_of::<Prepared>() + self.text.len() + size_of_val(&*self.description.parameters) + body
    }

    fn planned(text: &str, plan: Arc<Compiled>) -> Prepared {
        let description = Description { parameters: plan.parameters.clone(), columns: plan.columns.clone() };
        Prepared {
            text: text.into(),
            description,
            kind: Kind::of_plan(plan.command),
            body: Body::Plan(Mutex::new([plan.clone(), plan])),
            origin: Origin::default(),
            memory: None,
        }
    }
}

/// Parses a text again. An error loses its position, since the client is not looking at this text.
fn with_syntax<T>(text: &str, budget: &Budget, work: impl FnOnce(&ast::Statement) -> Result<T>) -> Result<T> {
    let _memory = footprint::reserve_for_text(text, budget)?;
    let missing = || Error::internal("a prepared statement has no text");
    stack::deep(|| work(&parse_one(text)?.ok_or_else(missing)?)).map_err(|mut error| {
        error.position = None;
        error
    })
}

pub(super) fn parse_one(text: &str) -> Result<Option<ast::Statement>> {
    let mut statements = weir_parser::parse(text)?;
    if statements.len() > 1 {
        return Err(error!(SYNTAX_ERROR, "cannot insert multiple commands into a prepared statement"));
    }
    Ok(statements.pop().map(|parsed| parsed.statement))
}

/// The types of parameters that nothing reads.
fn settled(types: &[Type]) -> Arc<[Type]> {
    types.iter().map(|ty| if *ty == Type::Unknown { Type::Text } else { *ty }).collect()
}

fn shape(columns: &Option<Arc<[ResultColumn]>>) -> impl Iterator<Item = (&str, u32, i32)> {
    columns
        .iter()
        .flat_map(|columns| columns.iter())
        .map(|column| (column.name.as_str(), column.ty.oid(), column.ty.modifier()))
}

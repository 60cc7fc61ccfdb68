//! Where the values of a statement come from: for each column that it outputs or writes, the columns that it is computed
//! from.
//!
//! The statement is bound, for no role and with no statistics, and is not rewritten. A view is an origin like a table,
//! so a trace goes one step. What only picks, joins or orders rows is no origin: in
//! `SELECT sum(a) FROM t WHERE b > 0 GROUP BY c`, the sum comes from `a` alone.

mod tracer;

use std::collections::BTreeSet;
use std::sync::Arc;

use weir_parser::ast;
use weir_types::{Result, Type};

use self::tracer::Tracer;
use crate::binder::{Binder, Findings, Root};
use crate::{
    Called, Command, Environment, Expr, ObjectId, OutputColumn, Plan, Routine, Table, Variable, Variables,
    ViewDefinition,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A relation, and a position in it.
    Column(ObjectId, usize),
    /// A relation's rows as such, which is what `count(*)` reads.
    Rows(ObjectId),
    /// A variable's slot, and perhaps the place of a field.
    Variable(usize, Option<usize>),
    /// A place in [`Trace::calls`], and perhaps that of a field of the result.
    Result(usize, Option<usize>),
    Model(ObjectId),
}

/// The origins of a value and, if it is a record, of each field.
#[derive(Clone, Debug)]
pub struct Derivation<Origins = BTreeSet<Origin>> {
    pub whole: Origins,
    pub fields: Vec<Origins>,
}

#[derive(Default)]
pub struct Trace {
    pub outputs: Vec<(weir_types::Field, Derivation)>,
    /// Each with the position that is written.
    pub writes: Vec<(Arc<Table>, usize, Derivation)>,
    /// Those of users' functions, whose bodies are for the caller to trace.
    pub calls: Vec<TracedCall>,
    /// Set for `CALL`, whose outputs are the procedure's inputs.
    pub called: Option<Called>,
    /// The remote tables among its origins and targets, whose ids mean nothing elsewhere.
    pub remote: Vec<Arc<Table>>,
}

pub struct TracedCall {
    pub routine: ObjectId,
    pub types: Vec<Type>,
    pub result: Type,
    pub arguments: Vec<Derivation>,
}

pub fn trace_view(definition: &ViewDefinition, env: &Environment) -> Result<Trace> {
    trace(env, |findings| Ok(Binder::new(*env, findings).view_query(definition)?.0))
}

pub fn trace_statement(statement: &ast::Statement, variables: &dyn Variables, env: &Environment) -> Result<Trace> {
    trace(env, |findings| Binder::embedded(*env, findings, Some(variables)).statement(statement))
}

pub fn trace_query(query: &ast::Query, variables: &dyn Variables, env: &Environment) -> Result<Trace> {
    trace(env, |findings| Binder::embedded(*env, findings, Some(variables)).root_query(query))
}

/// What [`crate::plan_expression`] would plan. It has one output.
pub fn trace_expression(
    query: &ast::Query,
    part: Option<(Variable<'_>, &[ast::Step])>,
    variables: &dyn Variables,
    env: &Environment,
) -> Result<Trace> {
    trace(env, |findings| {
        let bound = Binder::embedded(*env, findings, Some(variables)).embedded_value(query, None, part)?;
        Ok(bound.map_or_else(
            |root| root,
            |value| {
                let column = findings.ids.fresh("value", value.ty());
                let output = Some(vec![OutputColumn { name: String::new(), column, origin: None }]);
                Root { command: Command::Select, plan: Plan::unit().project(vec![(column, value)]), output }
            },
        ))
    })
}

/// What [`crate::plan_routine`] would plan. The inputs are its variables.
pub fn trace_routine(
    routine: &Routine,
    statement: &ast::Statement,
    (types, result): (&[Type], Option<Type>),
    env: &Environment,
) -> Result<Trace> {
    let inputs = Vec::from_iter(types.iter().enumerate().map(|(slot, ty)| Expr::Parameter(slot, *ty)));
    trace(env, |findings| Binder::new(*env, findings).routine_statement(routine, statement, &inputs, result))
}

fn trace(env: &Environment, bind: impl Fn(&mut Findings) -> Result<Root>) -> Result<Trace> {
    // Views need not be expanded, unless a clause such as `KEEP` or `FOR UPDATE` must reach what is beneath them.
    let mut findings = Findings::tracing(true);
    let root = bind(&mut findings).or_else(|_| {
        env.context.interrupt().check()?;
        findings = Findings::tracing(false);
        bind(&mut findings)
    })?;
    let trace = Tracer::new(&root.plan, &findings, env.context).trace(root.output.as_deref().unwrap_or_default())?;
    let remote = findings.remote.into_iter().map(|(table, _)| table).collect();
    Ok(Trace { called: findings.called, remote, ..trace })
}

//! SQL within a program, whose variables it reads as parameters.

use std::sync::Arc;

use weir_parser::ast::{self, pl::Conflict};
use weir_types::{Result, Type};

use crate::binder::{Binder, Findings, Root, Tuning};
use crate::planner::{finish, finish_with_views, standalone};
use crate::rewrite::fold_expr;
use crate::{Command, Environment, Expr, Need, Parameters, Plan, Routine, Standalone, Statement};

/// What is in reach at one place of a program.
pub trait Variables {
    /// The variable that a dotted name starts with, and the number of parts that name it. `$1` is a name too.
    fn find(&self, parts: &[String]) -> Option<(Variable<'_>, usize)>;

    /// The rows that read as a relation of this name: an array of records.
    fn rows(&self, _name: &str) -> Option<Variable<'_>> {
        None
    }

    fn conflict(&self) -> Conflict {
        Conflict::Error
    }
}

#[derive(Clone, Copy)]
pub struct Variable<'a> {
    pub name: &'a str,
    /// The number of the parameter that it becomes.
    pub slot: usize,
    pub ty: Type,
}

/// `$1`, `$2` and so on, of these types.
pub struct Numbered<'a>(pub &'a [Type]);

/// A plan or an expression, with the slots of the variables that it reads.
pub struct Embedded<T> {
    pub planned: T,
    pub slots: Vec<usize>,
}

/// The procedure that a `CALL` runs. The statement's plan gives one row, of its inputs.
#[derive(Clone, Debug)]
pub struct Called {
    pub routine: Arc<Routine>,
    pub types: Vec<Type>,
    pub result: Type,
    /// For each output, the variable that stands for it and the place of the field, if one does.
    pub targets: Vec<Option<(usize, Option<usize>)>>,
}

pub fn plan_embedded(
    statement: &ast::Statement,
    variables: &dyn Variables,
    env: &Environment,
) -> Result<Embedded<Statement>> {
    let mut findings = Findings::new(Parameters::None, Tuning::ToData);
    let root = Binder::embedded(*env, &mut findings, Some(variables)).statement(statement)?;
    let slots = std::mem::take(&mut findings.variables).into_iter().collect();
    Ok(Embedded { planned: finish_with_views(root, findings, env)?, slots })
}

/// A value and the rights that it needs, or else the plan that it takes to compute it.
pub type Computation = std::result::Result<(Expr, Vec<Need>), Statement>;

/// The one value of a query.
/// A literal with no type gets the one that is `wanted`.
/// With a `part` of a variable, the value is the variable's once that part has been replaced.
pub fn plan_expression(
    query: &ast::Query,
    (wanted, part): (Option<Type>, Option<(Variable<'_>, &[ast::Step])>),
    variables: &dyn Variables,
    env: &Environment,
) -> Result<Embedded<Computation>> {
    let mut findings = Findings::new(Parameters::None, Tuning::ToData);
    let bound = Binder::embedded(*env, &mut findings, Some(variables)).embedded_value(query, wanted, part)?;
    let slots = std::mem::take(&mut findings.variables).into_iter().collect();
    let planned = match bound {
        Ok(mut expr) => {
            fold_expr(&mut expr, env.context);
            let nothing = Root { command: Command::Select, plan: Plan::unit(), output: None };
            Ok((expr, finish(nothing, findings, env.context)?.needs))
        }
        Err(root) => Err(finish_with_views(root, findings, env)?),
    };
    Ok(Embedded { planned, slots })
}

/// Casts the first parameter, and checks the domains within `to`.
pub fn plan_coercion(from: Type, to: Type, env: &Environment) -> Result<Standalone> {
    standalone(env, |findings| Binder::new(*env, findings).coercion(from, to))
}

impl Variables for Numbered<'_> {
    fn find(&self, parts: &[String]) -> Option<(Variable<'_>, usize)> {
        let slot = parts.first()?.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(1)?;
        Some((Variable { name: "", slot, ty: *self.0.get(slot)? }, 1))
    }
}

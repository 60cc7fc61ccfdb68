//! Functions that users define, and the plans of their bodies.
//!
//! A call of one whose body is a single expression becomes that expression. Any other stays a call, which the executor
//! hands to its host; the host runs the body by the rules of its [`Language`].

use weir_functions::Pattern;
use weir_parser::ast::{self, DeclaredVolatility, Sourced};
use weir_types::{Field, Result, Type};

use crate::binder::{Binder, Findings, Tuning};
use crate::planner::{definition, finish};
use crate::{Environment, Expr, ObjectId, Parameters, Statement, StoredExpr, ViewDefinition};

#[derive(Clone, Debug, PartialEq)]
pub struct Routine {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
    pub inputs: Vec<RoutineInput>,
    /// The last input is an array, whose elements a call lists.
    pub is_variadic: bool,
    /// One or more, each with its name if it has one. Several make a record.
    pub outputs: Vec<(String, Pattern)>,
    pub returns_set: bool,
    pub strict: bool,
    pub volatility: DeclaredVolatility,
    pub language: Language,
    /// Unless it is atomic, only its text counts, and its names are looked up at each call.
    pub body: ViewDefinition,
    pub is_atomic: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RoutineInput {
    /// Empty if it has none.
    pub name: String,
    pub pattern: Pattern,
    pub default: Option<StoredExpr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Sql,
}

impl Routine {
    pub fn input_patterns(&self) -> impl Iterator<Item = Pattern> {
        self.inputs.iter().map(|input| input.pattern)
    }

    /// The type of a call whose polymorphic arguments have this element type.
    pub fn result_type(&self, element: Type) -> Result<Type> {
        if let [(_, only)] = self.outputs[..] {
            return Ok(concrete(only, element));
        }
        let field = |(name, pattern): &(String, Pattern)| Field { name: name.clone(), ty: concrete(*pattern, element) };
        Type::row(self.outputs.iter().map(field).collect())
    }
}

/// Plans one statement of a body, for arguments of these types, which become its parameters. The last statement is
/// given the call's type, and then has that one output.
pub fn plan_routine(
    routine: &Routine,
    statement: &ast::Statement,
    (types, result): (&[Type], Option<Type>),
    env: &Environment,
) -> Result<Statement> {
    let mut findings = Findings::new(Parameters::Given(types), Tuning::ToData);
    let root = Binder::new(*env, &mut findings).routine_statement(routine, statement, &parameters(types), result)?;
    finish(root, findings, env.context)
}

/// Binds the body of a new function that has no polymorphic arguments, to find its faults and what it names.
pub fn define_routine(routine: &Routine, env: &Environment) -> Result<ViewDefinition> {
    let types: Vec<_> = routine.input_patterns().map(|pattern| concrete(pattern, Type::Text).plain()).collect();
    let (statements, mut findings) = (weir_parser::parse(&routine.body.sql)?, Findings::defining());
    let (unbound, result) = (Routine { is_atomic: false, ..routine.clone() }, routine.result_type(Type::Text)?);
    for (index, parsed) in statements.iter().enumerate() {
        let result = (index + 1 == statements.len()).then_some(result);
        Binder::new(*env, &mut findings).routine_statement(&unbound, &parsed.statement, &parameters(&types), result)?;
    }
    if statements.is_empty() && result != Type::Void {
        return Err(crate::binder::no_result(result));
    }
    Ok(definition(routine.body.sql.clone(), findings, env))
}

pub fn define_input_default(default: &Sourced<ast::Expr>, pattern: Pattern, env: &Environment) -> Result<StoredExpr> {
    let mut findings = Findings::standalone();
    let ty = if let Pattern::Exact(ty) = pattern { Some(ty) } else { None };
    Binder::new(*env, &mut findings).input_default(&default.node, ty)?;
    Ok(StoredExpr::new(default.text.clone(), Vec::new(), findings, env))
}

pub(crate) fn concrete(pattern: Pattern, element: Type) -> Type {
    match pattern {
        Pattern::Exact(ty) => ty,
        Pattern::Array => element.array(),
        _ => element,
    }
}

fn parameters(types: &[Type]) -> Vec<Expr> {
    types.iter().enumerate().map(|(index, ty)| Expr::Parameter(index, *ty)).collect()
}

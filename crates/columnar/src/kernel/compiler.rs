//! Turns a typed expression into a [`Vector`], choosing a kernel for each node by the shapes of its operands.
//!
//! This happens anew for each run, when the parameters and the bounds of the columns are known. Whatever reads no
//! column is worked out there and then, uncorrelated subqueries included.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use weir_exec::Probe;
use weir_functions::{Context, FunctionRef, Volatility};
use weir_plan::{Column, ColumnId, Comparison, Expr, Plan, Subquery, SubqueryKind};
use weir_types::arrow::ColumnReader;
use weir_types::{Error, Result, Type, Value};

use super::compare::{compare, in_list};
use super::{Frame, Origin, RowFunction, Vector, arithmetic, calendar, cast, like, logic, piece};
use crate::error::internal;
use crate::native;
use crate::run::Run;
use crate::shape::Shape;

/// What the expressions of one run may read, beside columns.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub parameters: &'a [Value],
    pub context: &'a dyn Context,
    pub run: &'a Run,
    pub subqueries: &'a dyn Subqueries,
    /// Set once anything has been compiled that some row could make fail.
    pub fallible: &'a Cell<bool>,
    /// Of the step that they belong to.
    pub probe: Option<&'a Arc<Probe>>,
}

pub trait Subqueries {
    /// Runs an uncorrelated plan, and gives `column`, or else null, for each of its first `limit` rows.
    fn values(&self, plan: &Plan, column: Option<Column>, limit: usize) -> Result<Vec<Value>>;
}

pub struct Compiler<'a> {
    environment: Environment<'a>,
    scope: BTreeMap<ColumnId, Vector>,
    read: BTreeSet<usize>,
    /// How many reads of something that differs from row to row have been compiled.
    varying: usize,
    slots: usize,
}

impl<'a> Compiler<'a> {
    pub fn new(environment: Environment<'a>, scope: BTreeMap<ColumnId, Vector>) -> Compiler<'a> {
        Compiler { environment, scope, read: BTreeSet::new(), varying: 0, slots: 0 }
    }

    /// The positions of the input's columns that the expressions compiled so far read.
    pub fn read(&self) -> Vec<usize> {
        self.read.iter().copied().collect()
    }

    pub fn vector(&mut self, expr: &Expr) -> Result<Vector> {
        let varying = self.varying;
        let mut vector = self.node(expr)?;
        // One that fails stays as it is, to fail only if a row gets to it.
        if self.varying == varying
            && let Ok(value) = self.sole_value(&vector)
        {
            vector = Vector::constant(value, expr.ty());
        }
        self.environment.fallible.set(self.environment.fallible.get() || vector.fallible);
        Ok(self.when_hot(vector))
    }

    pub fn when_hot(&self, vector: Vector) -> Vector {
        native::when_hot(vector, self.environment.run, self.environment.probe)
    }

    pub fn vectors<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Vector>> {
        exprs.into_iter().map(|expr| self.vector(expr)).collect()
    }

    /// The value of an expression that reads no column.
    pub fn value(&mut self, expr: &Expr) -> Result<Value> {
        let vector = self.vector(expr)?;
        self.sole_value(&vector)
    }

    pub fn column(&mut self, id: ColumnId) -> Result<Vector> {
        let vector = self.scope.get(&id).ok_or_else(|| internal(format!("column {} is not in scope", id.0)))?;
        self.read.extend(vector.as_column());
        self.varying += usize::from(!matches!(vector.origin, Origin::Constant(_)));
        Ok(vector.clone())
    }

    fn node(&mut self, expr: &Expr) -> Result<Vector> {
        Ok(match expr {
            Expr::Column(column) => self.column(column.id)?,
            Expr::Constant(constant) => Vector::constant(constant.value.clone(), constant.ty),
            Expr::Parameter(index, ty) => {
                let value = self.environment.parameters.get(*index).ok_or_else(|| internal("a parameter is unset"))?;
                Vector::constant(value.clone(), *ty)
            }
            Expr::Call { function, arguments, ty } => self.call(function, arguments, *ty)?,
            Expr::Cast { input, ty, explicit } => cast(self.vector(input)?, input.ty(), *ty, *explicit, self.is_utc()),
            Expr::Compare { op, left, right } => compare(*op, self.vector(left)?, self.vector(right)?),
            Expr::And(terms) => logic::connective(self.vectors(terms)?, false),
            Expr::Or(terms) => logic::connective(self.vectors(terms)?, true),
            Expr::Not(input) => logic::not(self.vector(input)?),
            Expr::IsNull(input) => logic::is_null(self.vector(input)?),
            Expr::Case { branches, otherwise, ty } => {
                let conditions = self.vectors(branches.iter().map(|(condition, _)| condition))?;
                let results = self.vectors(branches.iter().map(|(_, result)| result).chain([&**otherwise]))?;
                logic::case(conditions, results, *ty)
            }
            Expr::Coalesce(options, ty) => logic::coalesce(self.vectors(options)?, *ty),
            Expr::InList { input, list } => self.in_list(input, list)?,
            Expr::Let { column, value, body } => self.sharing(value, |compiler, value| {
                compiler.scope.insert(column.id, value);
                compiler.vector(body)
            })?,
            Expr::Array(items, ty) => {
                let function = RowFunction::new(self.vectors(items)?, |values, _| Ok(values.to_vec().into()));
                function.each_row(Shape::of(*ty), false)
            }
            Expr::AnyElement { element, array, test } => {
                let (input, _) = equated_with(test, &[*element]).ok_or_else(declined)?;
                match self.value(array)?.as_array() {
                    Some(members) => self.among(input, members)?,
                    None => Vector::constant(Value::Null, Type::Bool),
                }
            }
            Expr::Subquery(subquery) => self.subquery(subquery)?,
        })
    }

    fn call(&mut self, function: &FunctionRef, arguments: &[Expr], ty: Type) -> Result<Vector> {
        let types: Vec<Type> = arguments.iter().map(Expr::ty).collect();
        if function.volatility > Volatility::Zoned {
            // Only the connection's own context knows enough.
            let values = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>()?;
            return Ok(Vector::constant(function.call(&values, &types, ty, self.environment.context)?, ty));
        }
        let (callee, given) = (function.clone(), types.clone());
        let row =
            RowFunction::new(self.vectors(arguments)?, move |values, context| callee.call(values, &given, ty, context));
        let fast = match function.name {
            "+" | "-" | "*" | "/" | "%" => arithmetic::operator(function.name, &row, &types, ty),
            "~~" => like::like(&row, false),
            "!~~" => like::like(&row, true),
            "substring" | "substr" | "left" | "right" => piece::piece(function.name, &row, &types),
            "round" => cast::round(&row, &types),
            "extract" => calendar::extract(&row, self.is_utc()),
            "date_trunc" => calendar::date_trunc(&row, self.is_utc()),
            _ => None,
        };
        Ok(fast.unwrap_or_else(|| row.each_row(Shape::of(ty.base()), true)))
    }

    fn in_list(&mut self, input: &Expr, list: &[Expr]) -> Result<Vector> {
        let list = self.vectors(list)?;
        let value = |item: &Vector| if let Origin::Constant(value) = &item.origin { Some(value.clone()) } else { None };
        if let Some(members) = list.iter().map(value).collect::<Option<Vec<Value>>>() {
            return self.among(input, &members);
        }
        self.sharing(input, |_, input| {
            let equal = |item| compare(Comparison::Equal, input.clone(), item);
            Ok(logic::connective(list.into_iter().map(equal).collect(), true))
        })
    }

    fn among(&mut self, input: &Expr, members: &[Value]) -> Result<Vector> {
        if members.is_empty() {
            return Ok(Vector::constant(false.into(), Type::Bool));
        }
        in_list(self.vector(input)?, members, input.ty())
    }

    fn subquery(&mut self, Subquery { plan, kind }: &Subquery) -> Result<Vector> {
        let subqueries = self.environment.subqueries;
        match kind {
            SubqueryKind::Scalar(column) => match subqueries.values(plan, Some(*column), 2)?.as_slice() {
                [] => Ok(Vector::constant(Value::Null, column.ty)),
                [value] => Ok(Vector::constant(value.clone(), column.ty)),
                _ => Err(declined()),
            },
            SubqueryKind::Exists => {
                Ok(Vector::constant((!subqueries.values(plan, None, 1)?.is_empty()).into(), Type::Bool))
            }
            SubqueryKind::Any(test) => {
                let (input, member) = equated_with(test, &plan.output()).ok_or_else(declined)?;
                self.among(input, &subqueries.values(plan, Some(member), usize::MAX)?)
            }
            SubqueryKind::Array(_) => Err(declined()),
        }
    }

    /// Compiles `body`, which may read `value` many times for one evaluation of it.
    fn sharing(&mut self, value: &Expr, body: impl FnOnce(&mut Self, Vector) -> Result<Vector>) -> Result<Vector> {
        let value = self.vector(value)?;
        if matches!(value.origin, Origin::Constant(_) | Origin::Column(_)) {
            return body(self, value);
        }
        let slot = self.slots;
        self.slots += 1;
        let body = body(self, logic::bound(slot, value.shape))?;
        Ok(logic::bind(slot, value, body))
    }

    fn sole_value(&self, vector: &Vector) -> Result<Value> {
        if let Origin::Constant(value) = &vector.origin {
            return Ok(value.clone());
        }
        let array = vector.evaluate(&mut Frame::new(&[], 1, self.environment.run), None)?;
        Ok(ColumnReader::new(&array, vector.shape.ty)?.get(0))
    }

    fn is_utc(&self) -> bool {
        self.environment.context.locale().zone.is_utc()
    }
}

/// Takes `input = member` apart, where the member is one of `members` and the input reads none of them.
pub fn equated_with<'e>(test: &'e Expr, members: &[Column]) -> Option<(&'e Expr, Column)> {
    let Expr::Compare { op: Comparison::Equal, left, right } = test else { return None };
    let is_member =
        |expr: &Expr| expr.as_column().is_some_and(|read| members.iter().any(|member| member.id == read.id));
    if is_member(right) && !left.contains(&is_member) { Some((&**left, right.as_column()?)) } else { None }
}

/// Never reaches a user: it hands the run to the row executor.
fn declined() -> Error {
    Error::unsupported("this expression on the columnar engine")
}

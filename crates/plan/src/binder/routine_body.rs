//! The bodies of SQL functions: as statements of their own, or as an expression in place of the call.

use weir_functions::{Coercion, Pattern, Volatility};
use weir_parser::ast::{self, DeclaredVolatility, QueryBody};
use weir_types::{Error, Result, Type, error};

use super::record::field_of;
use super::scope::{Clause, Field, Relation};
use super::table::without_position;
use super::{Binder, Operand, Root};
use crate::{Expr, Language, OutputColumn, Routine};

/// Calls within calls are put in place this deep, and until that has added this much text to the statement.
const MOST_INLINED: usize = 32;
const MOST_INLINED_BYTES: usize = 64 << 10;

impl Binder<'_> {
    /// With `result`, the statement is the last, and its rows become values of that type.
    pub fn routine_statement(
        &mut self,
        routine: &Routine,
        statement: &ast::Statement,
        inputs: &[Expr],
        result: Option<Type>,
    ) -> Result<Root> {
        self.in_body(routine, statement, inputs, |binder, statement| {
            let is_returned = result.is_some_and(|ty| ty != Type::Void);
            let (mut root, values) = match statement {
                ast::Statement::Query(query) if is_returned => {
                    let query = binder.query(query, None)?;
                    let root = Root { command: crate::Command::Select, plan: query.plan, output: None };
                    (root, Some(query.outputs.into_iter().map(|output| output.value).collect()))
                }
                _ => {
                    let root = binder.statement(statement)?;
                    let values =
                        root.output.as_ref().map(|all| all.iter().map(|it| Operand::new(it.column, 0)).collect());
                    let values = values.filter(|_| binder.found.called.is_none());
                    (root, values)
                }
            };
            if binder.found.monitored.is_some() {
                return Err(Error::unsupported("a monitoring select in a function"));
            }
            if let Some(ty) = result.filter(|_| is_returned) {
                let value = binder.returned(values.ok_or_else(|| no_result(ty))?, declared(routine, ty))?;
                let branch = binder.branch(root.plan, vec![value]);
                let output = OutputColumn { name: routine.name.clone(), column: branch.columns[0], origin: None };
                (root.plan, root.output) = (*branch.plan, Some(vec![output]));
            }
            Ok(root)
        })
    }

    /// The body as an expression over the arguments, if that gives the same result as a call would.
    pub(super) fn inlined(&mut self, routine: &Routine, arguments: &[Expr], ty: Type) -> Result<Option<Expr>> {
        let expanding = &self.found.expanding;
        let is_too_deep = expanding.len() >= MOST_INLINED || expanding.contains(&routine.id);
        let is_plain = routine.traits.settings.is_empty() && !routine.traits.security_definer;
        if routine.language != Language::Sql || !is_plain || ty == Type::Void || ty == Type::RECORD || is_too_deep {
            return Ok(None);
        }
        let bytes = self.found.inlined_bytes + routine.body.sql.len();
        let expr = (bytes <= MOST_INLINED_BYTES).then(|| only_expression(&routine.body.sql));
        let Some(expr) = expr.flatten() else { return Ok(None) };
        self.found.inlined_bytes = bytes;
        let (mut inputs, mut shared) = (Vec::new(), Vec::new());
        for argument in arguments {
            inputs.push(match argument {
                Expr::Column(_) | Expr::Constant(_) | Expr::Parameter(..) => argument.clone(),
                _ => {
                    let column = self.fresh("argument", argument.ty());
                    shared.push((column, argument.clone()));
                    column.into()
                }
            });
        }
        self.found.expanding.push(routine.id);
        let bound = self.deeper(1, 0, |binder| {
            binder.env.context.interrupt().check()?;
            binder.in_body(routine, &expr, &inputs, |binder, expr| {
                // This clause admits no aggregate, set or subquery.
                let value = binder.in_clause(Clause::Check, |binder| binder.expr(expr))?;
                binder.returned(vec![value], declared(routine, ty))
            })
        });
        self.found.expanding.pop();
        let most =
            if routine.volatility == DeclaredVolatility::Volatile { Volatility::Volatile } else { Volatility::Stable };
        // A body that is at fault says so when it is called.
        let Some(mut body) = bound.ok().filter(|body| body.volatility() <= most) else { return Ok(None) };
        if routine.strict && !inputs.is_empty() {
            let has_null = Expr::any(inputs.into_iter().map(|input| Expr::IsNull(Box::new(input))).collect());
            body = Expr::Case { branches: vec![(has_null, Expr::null(ty))], otherwise: Box::new(body), ty };
        }
        let around = |body, (column, value)| Expr::Let { column, value: Box::new(value), body: Box::new(body) };
        Ok(Some(shared.into_iter().rev().fold(body, around)))
    }

    /// Lends a binder in which the inputs are in reach, by their numbers and, behind any column, by their names.
    fn in_body<S, T>(
        &mut self,
        routine: &Routine,
        tree: &S,
        inputs: &[Expr],
        bind: impl for<'b> FnOnce(&mut Binder<'b>, &'b S) -> Result<T>,
    ) -> Result<T> {
        let named = routine.inputs.iter().zip(inputs).filter(|(input, _)| !input.name.is_empty());
        let fields = named.map(|(input, value)| Field::new(&input.name, value.clone())).collect();
        let (relation, given) = (Relation::new(Some(&routine.name), fields), (tree, inputs));
        if routine.is_atomic {
            return self.as_defined(&routine.body, &given, |binder, given| binder.over(relation, *given, bind));
        }
        let mut binder = Binder { uses: self.uses, pinned: true, ..Binder::new(self.env, self.found) };
        binder.over(relation, given, bind).map_err(without_position)
    }

    /// A statement's outputs as one value of the function's type.
    fn returned(&mut self, mut values: Vec<Operand>, ty: Type) -> Result<Expr> {
        // The caller has not said what shape the record has.
        if ty == Type::RECORD && !matches!(&values[..], [only] if only.ty().is_record()) {
            let values = values.into_iter().map(|value| self.known(value)).collect::<Result<Vec<_>>>()?;
            return super::record::record((1..).map(|number| format!("f{number}")).zip(values));
        }
        let is_whole = matches!(&values[..], [only] if ty.fields().is_none() || only.ty().is_record());
        if is_whole {
            let detail = |from| mismatch(ty, format!("Actual return type is {from}."));
            return self.coerce(values.remove(0), ty, Coercion::Assignment, detail);
        }
        let fields =
            ty.fields().ok_or_else(|| mismatch(ty, "Final statement must return exactly one column.".into()))?;
        if values.len() != fields.len() {
            let fault = if values.len() > fields.len() { "many" } else { "few" };
            return Err(mismatch(ty, format!("Final statement returns too {fault} columns.")));
        }
        let mut converted = Vec::new();
        for (number, (value, field)) in (1..).zip(values.into_iter().zip(fields)) {
            converted.push(self.coerce(value, field.ty, Coercion::Assignment, |from| {
                mismatch(ty, format!("Final statement returns {from} instead of {} at column {number}.", field.ty))
            })?);
        }
        Ok(super::record::intrinsic(weir_functions::Intrinsic::Row, converted, ty))
    }
}

impl<'a> Binder<'a> {
    fn over<S, T>(
        &mut self,
        relation: Relation,
        (tree, inputs): (&'a S, &'a [Expr]),
        bind: impl FnOnce(&mut Self, &'a S) -> Result<T>,
    ) -> Result<T> {
        self.inputs = Some(inputs);
        self.in_level(|binder| {
            // The fields of an input that is a record are written as a table's columns are.
            for Field { name, expr, .. } in relation.fields.iter().filter(|it| Some(&it.name) != relation.name.as_ref())
            {
                let Some(fields) = expr.ty().fields() else { continue };
                let field = |(at, field): (usize, &weir_types::Field)| {
                    Field::new(&field.name, field_of(expr.clone(), at, field))
                };
                let record = Relation::new(Some(name), fields.iter().enumerate().map(field).collect());
                binder.add_relation(Relation { unqualified: false, ..record }, None, 0)?;
            }
            binder.add_relation(relation, None, 0)?;
            bind(binder, tree)
        })
    }
}

/// The type of a call, or the domain over it that the function is declared to return.
fn declared(routine: &Routine, ty: Type) -> Type {
    match routine.outputs[..] {
        [(_, Pattern::Exact(domain @ Type::Domain(_)))] => domain,
        _ => ty,
    }
}

pub fn no_result(ty: Type) -> Error {
    mismatch(ty, "Function's final statement must be SELECT or INSERT/UPDATE/DELETE RETURNING.".into())
}

fn mismatch(ty: Type, detail: String) -> Error {
    error!(INVALID_FUNCTION_DEFINITION, "return type mismatch in function declared to return {ty}").with_detail(detail)
}

/// The `x` of a body that is `SELECT x` and no more.
fn only_expression(sql: &str) -> Option<ast::Expr> {
    let [parsed] = <[_; 1]>::try_from(weir_parser::parse(sql).ok()?).ok()?;
    let ast::Statement::Query(query) = parsed.statement else { return None };
    let ast::Query {
        with: None,
        body: QueryBody::Select(mut select),
        limit: None,
        offset: None,
        emit_on_close: None,
        ..
    } = *query
    else {
        return None;
    };
    let [item] = <[_; 1]>::try_from(std::mem::take(&mut select.items)).ok()?;
    (*select == ast::Select::default()).then_some(item.expr)
}

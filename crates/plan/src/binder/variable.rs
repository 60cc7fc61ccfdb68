//! The variables and row sets of the program that a statement is a part of.

use weir_functions::{Coercion, can_cast};
use weir_parser::ast::{self, QueryBody, pl::Conflict};
use weir_types::{Error, Result, SqlState, Type, error};

use super::record::field_of;
use super::scope::{Clause, Field, Relation};
use super::subscript::part_column;
use super::{Binder, Findings, Operand, Root};
use crate::{Command, Environment, Expr, OutputColumn, Plan, TableCall, TableColumn, Variable, Variables};

impl<'a> Binder<'a> {
    pub fn embedded(env: Environment<'a>, found: &'a mut Findings, variables: Option<&'a dyn Variables>) -> Binder<'a> {
        Binder { variables, ..Binder::new(env, found) }
    }

    /// The query's one value or, if that takes a plan, the query.
    pub fn embedded_value(
        &mut self,
        query: &'a ast::Query,
        wanted: Option<Type>,
        part: Option<(Variable<'_>, &'a [ast::Step])>,
    ) -> Result<Result<Expr, Root>> {
        if let Some(expr) = only_item(query) {
            let value = self.in_level(|binder| {
                let value = binder.in_clause(Clause::Select, |binder| binder.expr(expr))?;
                let value = binder.stored_in(value, wanted, part)?;
                let level = binder.level();
                Ok((level.aggregates.is_empty() && level.sets.is_empty() && level.windows.is_empty()).then_some(value))
            })?;
            if let Some(value) = value.filter(|value| !value.has_subquery()) {
                return Ok(Ok(value));
            }
        }
        let bound = self.query(query, None)?;
        let [output] = &bound.outputs[..] else {
            let what = if part.is_some() { "assignment source" } else { "query" };
            return Err(error!(SYNTAX_ERROR, "{what} returned {} columns", bound.outputs.len()));
        };
        let value = self.in_level(|binder| binder.stored_in(output.value.clone(), wanted, part))?;
        let branch = self.branch(bound.plan, vec![value]);
        let output = OutputColumn { name: output.name.clone(), column: branch.columns[0], origin: None };
        Ok(Err(Root { command: Command::Select, plan: *branch.plan, output: Some(vec![output]) }))
    }

    pub fn coercion(&mut self, from: Type, to: Type) -> Result<Expr> {
        self.in_level(|binder| binder.cast(Operand::new(Expr::Parameter(0, from.plain()), 0), to, 0))
    }

    /// What a name means, given what it would mean with no variables.
    pub(super) fn or_variable(&mut self, column: Result<Field>, parts: &[String], position: usize) -> Result<Field> {
        let Some(variables) = self.variables else { return column };
        let found = variables.find(parts).filter(|(_, used)| parts.len() <= used + 1);
        let Some((variable, used)) = found else { return column };
        let (conflict, is_column) = (variables.conflict(), column.is_ok());
        let is_ambiguous = column.as_ref().is_err_and(|error| error.code == SqlState::AMBIGUOUS_COLUMN);
        if (conflict == Conflict::UseColumn && is_column) || (conflict != Conflict::UseVariable && is_ambiguous) {
            return column;
        }
        let value = match parts.get(used) {
            None => Ok(self.read_variable(variable)),
            Some(field) => self.variable_field(variable, field),
        };
        match value {
            Err(_) if is_column => column,
            Ok(_) if is_column && conflict == Conflict::Error => {
                Err(error!(AMBIGUOUS_COLUMN, "column reference \"{}\" is ambiguous", parts.join("."))
                    .with_detail("It could refer to either a PL/pgSQL variable or a table column.")
                    .at(position))
            }
            value => value.map(|value| Field::new(&parts[parts.len() - 1], value)),
        }
    }

    /// The variable that has just this name.
    pub(super) fn variable(&mut self, parts: &[String]) -> Option<Expr> {
        let (variable, _) = self.variables?.find(parts).filter(|(_, used)| *used == parts.len())?;
        Some(self.read_variable(variable))
    }

    /// In the call that `WHERE CURRENT OF` is parsed to, the cursor's name may be that of a variable which holds it.
    pub(super) fn cursor_variable(&mut self, call: &ast::Call, argument: &ast::Expr) -> Result<Option<Operand>> {
        let (ast::ExprKind::Literal(ast::Literal::String(name)), position) = (&argument.kind, argument.position) else {
            return Ok(None);
        };
        if call.name.position != position || call.name.name != "cursor_ctid" {
            return Ok(None);
        }
        let variable = self.variable(std::slice::from_ref(name)).filter(|value| value.ty() == Type::REFCURSOR);
        let text = variable.map(|value| self.cast(Operand::new(value, position), Type::Text, position)).transpose()?;
        Ok(text.map(|text| Operand::new(text, position)))
    }

    /// `record.*`
    pub(super) fn variable_fields(&mut self, parts: &[String]) -> Option<Result<Vec<Field>>> {
        let record = self.variable(parts).filter(|value| value.ty().is_record())?;
        let Some(fields) = record.ty().fields() else { return Some(Err(unassigned(&parts[parts.len() - 1]))) };
        Some(Ok(fields
            .iter()
            .enumerate()
            .map(|(at, it)| Field::new(&it.name, field_of(record.clone(), at, it)))
            .collect()))
    }

    pub(super) fn row_set(&mut self, name: &str) -> Result<Option<(Plan, Relation)>> {
        let Some(set) = self.variables.and_then(|variables| variables.rows(name)) else { return Ok(None) };
        let (ty, rows) = (set.ty.element().unwrap_or(Type::RECORD), self.read_variable(set));
        let (function, record) =
            (self.env.functions.resolve("unnest", &[(None, set.ty)])?.function, self.fresh(name, ty));
        let calls = vec![TableCall { function, arguments: vec![rows], columns: vec![record], source: None }];
        let (mut columns, mut fields) = (Vec::new(), Vec::new());
        for (at, field) in ty.fields().unwrap_or_default().iter().enumerate() {
            let column = self.fresh(&field.name, field.ty);
            columns.push((column, field_of(record.into(), at, field)));
            fields.push(Field::new(&field.name, column));
        }
        Ok(Some((Plan::Functions { calls, ordinality: None }.project(columns), Relation::new(Some(name), fields))))
    }

    fn read_variable(&mut self, variable: Variable<'_>) -> Expr {
        self.found.variables.insert(variable.slot);
        Expr::Parameter(variable.slot, variable.ty.plain())
    }

    fn variable_field(&mut self, variable: Variable<'_>, name: &str) -> Result<Expr> {
        let (at, field) = variable.field(name)?;
        Ok(field_of(self.read_variable(variable), at, field))
    }

    fn stored_in(
        &mut self,
        value: Operand,
        wanted: Option<Type>,
        part: Option<(Variable<'_>, &'a [ast::Step])>,
    ) -> Result<Expr> {
        let Some((variable, path)) = part.filter(|(_, path)| !path.is_empty()) else {
            return self.settle(value, wanted.filter(|ty| *ty != Type::RECORD).unwrap_or(Type::Text));
        };
        if let (Some(ast::Step::Field(field)), true) = (path.first(), variable.ty.is_record()) {
            variable.field(&field.name)?;
        }
        let (position, column) = (value.position, part_column(&TableColumn::new(variable.name, variable.ty), path, 0)?);
        // What has no cast of its own goes by way of its text.
        let value = match can_cast(value.ty(), column.ty, Coercion::Assignment) || value.ty().is_record() {
            true => self.assign(value, &column, "expression")?,
            false => {
                let text = Operand::new(self.cast(value, Type::Text, position)?, position);
                self.cast(text, column.ty, position)?
            }
        };
        let old = Operand::new(self.read_variable(variable), position);
        self.replaced(old, path, value)
    }
}

impl Variable<'_> {
    /// The field of this name, and its place.
    pub fn field(&self, name: &str) -> Result<(usize, &'static weir_types::Field)> {
        let fields = self.ty.fields().ok_or_else(|| unassigned(self.name))?;
        let missing = || error!(UNDEFINED_COLUMN, "record \"{}\" has no field \"{name}\"", self.name);
        fields.iter().enumerate().find(|(_, field)| field.name == name).ok_or_else(missing)
    }
}

/// The `x` of a query that is `SELECT x` and no more.
fn only_item(query: &ast::Query) -> Option<&ast::Expr> {
    let ast::Query {
        with: None, body: QueryBody::Select(select), limit: None, offset: None, emit_on_close: None, ..
    } = query
    else {
        return None;
    };
    let ([item], true) = (&select.items[..], query.order_by.is_empty() && query.locking.is_empty()) else {
        return None;
    };
    let is_bare = select.from.is_empty() && select.filter.is_none() && select.having.is_none();
    let is_star =
        matches!(item.expr.kind, ast::ExprKind::Star(_) | ast::ExprKind::Part { step: ast::Step::AllFields, .. });
    (is_bare && select.group_by.is_empty() && !is_star).then_some(&item.expr)
}

fn unassigned(name: &str) -> Error {
    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "record \"{name}\" is not assigned yet")
        .with_detail("The tuple structure of a not-yet-assigned record is indeterminate.")
}

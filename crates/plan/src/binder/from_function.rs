//! Functions in `FROM`: one, several side by side under `ROWS FROM`, or `unnest` of several arrays.
//!
//! A function that returns a record gives a column for each field. Any other with one column names it after the
//! relation, unless it has company. A scalar function gives one row.

use weir_functions::{Intrinsic, Kind};
use weir_parser::ast::{self, FromCall};
use weir_types::{Result, Type, error};

use super::Binder;
use super::record::field_of;
use super::scope::{Field, Relation};
use crate::{Column, Expr, Plan, TableCall};

impl<'a> Binder<'a> {
    pub(super) fn function_table(
        &mut self,
        written: &'a [FromCall],
        alias: Option<&str>,
        numbered: bool,
    ) -> Result<(Plan, Relation)> {
        let (mut calls, mut sources) = (Vec::new(), Vec::<&ast::Call>::new());
        for from in written {
            let name = alias.filter(|_| written.len() == 1).unwrap_or(&from.call.name.name);
            if unnests_several(&from.call) {
                calls.extend(self.unnest_each(from)?);
            } else {
                calls.push(self.defined_call(from, name)?);
            }
            sources.resize(calls.len(), &from.call);
        }
        let (mut columns, mut computed) = (Vec::new(), Vec::new());
        for (call, source) in calls.iter().zip(sources) {
            let (&[record], Some(fields)) = (&call.columns[..], call.columns[0].ty.fields()) else {
                columns.extend(&call.columns);
                continue;
            };
            for (at, field) in fields.iter().enumerate() {
                let column = self.fresh(&field.name, field.ty);
                columns.push(column);
                let whole = match self.populated_domain(source)? {
                    Some(domain) => self.constrained(record.into(), domain, source.name.position)?,
                    None => record.into(),
                };
                computed.push((column, self.constrained_result(source, field_of(whole, at, field), field.ty)?));
            }
        }
        let scalar = columns.len() == 1 && computed.is_empty() && !numbered;
        let ordinality = numbered.then(|| self.fresh("ordinality", Type::Int8));
        let plan = match &mut calls[..] {
            [only] if only.function == Intrinsic::Once.function() => {
                let number = ordinality.map(|_| Expr::constant(1.into(), Type::Int8));
                let row = only.arguments.drain(..).chain(number).collect();
                Plan::Values { columns: only.columns.drain(..).chain(ordinality).collect(), rows: vec![row] }
            }
            _ => Plan::Functions { calls, ordinality },
        };
        let field = |column: Column| Field::new(self.found.ids.name(column.id), column);
        let fields = columns.into_iter().chain(ordinality).map(field).collect();
        Ok((
            plan.extend(computed),
            Relation { scalar, ..Relation::new(alias.or(written.first().map(|it| &*it.call.name.name)), fields) },
        ))
    }

    /// A record whose shape is unknown takes that of the column definition list.
    fn defined_call(&mut self, from: &'a FromCall, name: &str) -> Result<TableCall> {
        let (FromCall { call, columns, is_expression }, position) = (from, from.call.name.position);
        let mut bound = if !is_expression && self.kind_of(call)? == Some(Kind::Table) {
            self.table_call(call, name, position)?
        } else {
            let value = match &call.arguments[..] {
                [only] if *is_expression => self.expr(&only.value)?.expr,
                _ => self.call(call, position)?,
            };
            let columns = vec![self.fresh(name, value.ty())];
            TableCall { function: Intrinsic::Once.function(), arguments: vec![value], columns, source: None }
        };
        let fault = match (&mut bound.columns[..], columns.is_empty()) {
            ([record], true) if record.ty == Type::RECORD => "is required for functions returning \"record\"",
            (_, true) => return Ok(bound),
            ([record], false) if record.ty.is_record() && record.ty.label().is_none() => {
                let (given, ty) = (record.ty, self.defined_row(columns)?);
                if given != Type::RECORD && !weir_functions::cast_is_noop(given, ty) {
                    let message = "function return row and query-specified return row do not match";
                    return Err(error!(DATATYPE_MISMATCH, "{message}").at(position));
                }
                record.ty = ty;
                if let (true, [Expr::Call { ty: result, .. }]) =
                    (bound.function == Intrinsic::Once.function(), &mut bound.arguments[..])
                {
                    *result = ty;
                }
                return Ok(bound);
            }
            ([record], false) if record.ty.is_record() => {
                "is redundant for a function returning a named composite type"
            }
            ([_], false) => "is only allowed for functions returning \"record\"",
            (_, false) => "is redundant for a function with OUT parameters",
        };
        Err(error!(SYNTAX_ERROR, "a column definition list {fault}").at(position))
    }

    fn defined_row(&mut self, columns: &[(ast::Ident, ast::TypeName)]) -> Result<Type> {
        const MOST_COLUMNS: usize = 1600;
        if columns.len() > MOST_COLUMNS {
            return Err(error!(TOO_MANY_COLUMNS, "column definition lists can have at most {MOST_COLUMNS} entries"));
        }
        let mut fields: Vec<weir_types::Field> = Vec::new();
        for (ast::Ident { name, position }, ty) in columns {
            if fields.iter().any(|field| field.name == *name) {
                return Err(error!(DUPLICATE_COLUMN, "column name \"{name}\" specified more than once").at(*position));
            }
            fields.push(weir_types::Field { name: name.clone(), ty: self.type_named(ty)? });
        }
        Type::row(fields)
    }

    fn unnest_each(&mut self, FromCall { call, columns, .. }: &'a FromCall) -> Result<Vec<TableCall>> {
        let position = call.name.position;
        if !columns.is_empty() {
            let message = "UNNEST() with multiple arguments cannot have a column definition list";
            return Err(error!(SYNTAX_ERROR, "{message}").at(position));
        }
        let unnest = |argument: &'a ast::Argument| {
            let array = self.expr(&argument.value)?;
            let resolved = self.env.functions.resolve("unnest", &[(None, array.ty())]);
            let resolved = resolved.map_err(|error| error.at(position))?;
            let columns = vec![self.fresh("unnest", resolved.returns[0].1)];
            Ok(TableCall { function: resolved.function, arguments: vec![array.expr], columns, source: None })
        };
        call.arguments.iter().map(unnest).collect()
    }
}

pub(super) fn unnests_several(call: &ast::Call) -> bool {
    let is_plain = !call.distinct && call.order_by.is_empty() && call.filter.is_none();
    call.name.name == "unnest" && call.name.schema.is_none() && call.arguments.len() > 1 && is_plain
}

//! `profile(TABLE t)`: one aggregate for each column over a single scan, and then a row for each of those.
//!
//! The relation is bound as any subquery is, so rights, policies and snapshots need no thought here.

use weir_functions::Intrinsic;
use weir_parser::{ast, quote_identifier};
use weir_types::{Field, Result, Type, error};

use super::record::{field_of, intrinsic};
use super::scope::{self, Relation};
use super::{Binder, type_text};
use crate::{AggregateCall, Column, Expr, JoinKind, OutputColumn, Plan, Table, TableCall, TableKind, is_temporary};

pub(super) const PROFILE: &str = "profile";
const LONGEST_NAME: usize = 63;
/// The columns that the binder knows, before those that the aggregate gives.
const NAMING_COLUMNS: usize = 2;

impl<'a> Binder<'a> {
    pub(super) fn profile(&mut self, call: &'a ast::Call, alias: &str) -> Result<(Plan, Relation)> {
        let query = match &call.arguments[..] {
            [only] if only.name.as_ref().is_none_or(|it| it.name == "relation") => only.relation(),
            _ => None,
        };
        let query = query.ok_or_else(|| {
            error!(UNDEFINED_FUNCTION, "profile takes one argument, a relation")
                .with_hint("Write profile(TABLE name) or profile(TABLE (query)).")
                .at(call.name.position)
        })?;
        let (input, outputs) = self.relation_argument(query)?;
        let fields = self.profile_columns()?;
        let (whole, measured) = (Type::row(fields.clone())?, Type::row(fields[NAMING_COLUMNS..].to_vec())?);

        let (mut aggregates, mut rows) = (Vec::new(), Vec::new());
        for output in &outputs {
            let (function, arguments) = (Intrinsic::Profile.function(), vec![output.column.into(), text(&output.name)]);
            let result = self.fresh(&output.name, measured);
            aggregates.push((
                result,
                AggregateCall { function, arguments, distinct: false, filter: None, order_by: Vec::new() },
            ));
            rows.push(intrinsic(Intrinsic::Row, self.profile_row(output, result, &fields[NAMING_COLUMNS..]), whole));
        }
        let function = self.env.functions.resolve("unnest", &[(None, whole.array())])?.function;
        let row = self.fresh(PROFILE, whole);
        let calls = vec![TableCall {
            function,
            arguments: vec![Expr::Array(rows, whole.array())],
            columns: vec![row],
            source: None,
        }];
        let plan = Plan::Aggregate { input: Box::new(input), groups: Vec::new(), aggregates };
        let plan = plan.join(JoinKind::Inner, Plan::Functions { calls, ordinality: None }, Vec::new());
        let columns = Vec::from_iter(fields.iter().map(|field| self.fresh(&field.name, field.ty)));
        let values = fields.iter().enumerate().map(|(at, field)| field_of(row.into(), at, field));
        let named = fields.iter().zip(&columns).map(|(field, column)| scope::Field::new(&field.name, *column));
        Ok((plan.project(columns.iter().copied().zip(values).collect()), Relation::new(Some(alias), named.collect())))
    }

    pub(super) fn profile_columns(&self) -> Result<Vec<Field>> {
        let returns = self.env.functions.resolve(PROFILE, &[(None, Type::Text)])?.returns;
        Ok(returns.into_iter().map(|(name, ty)| Field { name: name.unwrap_or_default().to_owned(), ty }).collect())
    }

    fn profile_row(&self, output: &OutputColumn, result: Column, measured: &[Field]) -> Vec<Expr> {
        let origin = output.origin.and_then(|(id, at)| Some((self.env.catalog.table_by_id(id)?, at)));
        let origin = origin.filter(|(table, at)| *at < table.columns.len());
        let ty = origin.as_ref().map_or(output.column.ty, |(table, at)| table.columns[*at].ty);
        let mut row = vec![text(&output.name), text(&type_text(ty, &self.env))];
        row.extend(measured.iter().enumerate().map(|(at, field)| field_of(result.into(), at, field)));
        let suggestion = row.pop().zip(origin.filter(|(table, at)| takes_expectation(table, *at)));
        row.push(suggestion.map_or(Expr::null(Type::Text), |(terms, (table, at))| {
            let (start, column) = (self.start_of_suggestion(&table, at), quote_identifier(&table.columns[at].name));
            intrinsic(Intrinsic::Suggestion, vec![terms, text(&start), text(&column)], Type::Text)
        }));
        row
    }

    fn start_of_suggestion(&self, table: &Table, position: usize) -> String {
        let mut name = format!("{}_{}", table.name, table.columns[position].name);
        if name.len() > LONGEST_NAME {
            let ending = format!("_{}_{}", table.id.0, position + 1);
            name.replace_range(name.floor_char_boundary(LONGEST_NAME - ending.len()).., &ending);
        }
        let is_found = self.env.find_table(None, &table.name).is_some_and(|found| found.id == table.id);
        let schema = if is_temporary(&table.schema) { ast::TEMP_SCHEMA } else { &table.schema };
        let schema = if is_found { String::new() } else { format!("{}.", quote_identifier(schema)) };
        format!("CREATE EXPECTATION {} ON {schema}{}", quote_identifier(&name), quote_identifier(&table.name))
    }
}

fn takes_expectation(table: &Table, position: usize) -> bool {
    matches!(table.kind, TableKind::Table { .. } | TableKind::Stream { .. })
        && table.schema != "sys"
        && !table.columns[position].hidden
}

fn text(text: &str) -> Expr {
    Expr::constant(text.into(), Type::Text)
}

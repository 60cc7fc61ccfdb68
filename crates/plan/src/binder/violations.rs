//! `violations('name')`: a filter over the expectation's table. The table, and all that the condition reads, are read
//! with the reader's rights.

use std::sync::Arc;

use weir_functions::{Intrinsic, cast_is_noop};
use weir_parser::ast::{self, ExprKind, Literal, ObjectName};
use weir_types::{Error, Result, Type, error};

use super::record::intrinsic;
use super::scope::{Clause, Relation};
use super::table::{as_first_seen, without_position};
use super::{Binder, Tuning};
use crate::{Expectation, Expr, Plan, Table};

pub(super) const VIOLATIONS: &str = "violations";

impl<'a> Binder<'a> {
    pub(super) fn violations(&mut self, call: &'a ast::Call, alias: &str) -> Result<(Plan, Relation)> {
        let (table, expectation) = self.expectation_of(call)?;
        self.check_may_read_violations(&expectation).map_err(|error| error.at(call.name.position))?;
        self.found.note_use(expectation.id, &table.schema, &expectation.name);
        self.note_named(&table);

        // As with any function, `FOR UPDATE` leaves its rows alone.
        let locks = self.level().locks.take();
        let read = self.guarded(table.clone(), &call.name, Some(alias), false);
        self.level().locks = locks;
        let (plan, relation) = read?;

        // Unlike a write's test, this tells the reader about the columns that it reads, and so takes the right to them.
        let definition = &expectation.condition;
        let input = definition.inputs.first().ok_or_else(|| Error::internal("an expectation has lost its table"))?;
        let row = Relation { table: Some(table.clone()), ..Relation::new(None, relation.fields.clone()) };
        let parsed = weir_parser::parse_expression(&definition.sql).map_err(without_position)?;
        self.found.expanding.push(expectation.id);
        let condition = self.as_defined(definition, &parsed, |binder, expr| {
            binder.row_condition(expr, as_first_seen(row, input), Clause::Expectation)
        });
        self.found.expanding.pop();
        let relation = Relation::new(Some(alias), self.as_stored_text_knows(&table, relation).fields);
        // An expectation can be replaced, so no live view may keep these rows. That refuses whatever is only stable.
        let stable =
            (self.found.tuning == Tuning::None).then(|| intrinsic(Intrinsic::Violations, Vec::new(), Type::Bool));
        let breach = match condition? {
            condition if computes(&condition) => intrinsic(Intrinsic::Breaks, vec![condition], Type::Bool),
            // This leaves the planner and the columnar engine their ways.
            condition => condition.negated(),
        };
        Ok((plan.filter([breach].into_iter().chain(stable).collect()), relation))
    }

    /// The name is written as in SQL, or else is just what the expectation is called.
    pub(super) fn expectation_of(&self, call: &ast::Call) -> Result<(Arc<Table>, Arc<Expectation>)> {
        let argument = match &call.arguments[..] {
            [only] if only.name.as_ref().is_none_or(|it| it.name == "expectation") => Some(&only.value),
            _ => None,
        };
        let Some(&ast::Expr { kind: ExprKind::Literal(Literal::String(ref text)), position }) = argument else {
            return Err(error!(
                UNDEFINED_FUNCTION,
                "violations takes one argument, the name of an expectation in quotes"
            )
            .with_hint("Its columns are those of the expectation's table, so the name cannot be computed.")
            .at(call.name.position));
        };
        let parsed = weir_parser::parse_names(text).ok().and_then(|names| <[_; 1]>::try_from(names).ok());
        let exact = ObjectName { database: None, schema: None, name: text.clone(), position };
        for name in parsed.into_iter().flatten().chain([exact]) {
            self.check_database(name.database.as_ref(), &name).map_err(|error| without_position(error).at(position))?;
            self.env.check_schema(name.schema.as_deref().filter(|_| self.view_inputs.is_none()), position)?;
            if let Some(found) = self.find_expectation(&name) {
                return Ok(found);
            }
        }
        Err(error!(UNDEFINED_OBJECT, "expectation \"{text}\" does not exist")
            .with_hint("sys.expectations lists them.")
            .at(position))
    }

    fn find_expectation(&self, name: &ObjectName) -> Option<(Arc<Table>, Arc<Expectation>)> {
        let written = name.schema.as_deref().map(|schema| self.env.schema(schema).to_owned());
        let schemas = written.as_ref().map_or(self.env.search_path, std::slice::from_ref);
        let (Some(inputs), Some(uses)) = (self.view_inputs, self.uses) else {
            let found = self.env.catalog.expectation(schemas, &name.name);
            return found.filter(|(table, _)| {
                !crate::is_temporary(&table.schema) || self.env.search_path.contains(&table.schema)
            });
        };
        let meant = schemas.iter().flat_map(|schema| uses.iter().filter(move |it| it.schema == *schema));
        meant.filter(|used| used.name == name.name).find_map(|used| {
            let mut tables = inputs.iter().filter_map(|input| self.env.catalog.table_by_id(input.id));
            tables.find_map(|table| Some((table.clone(), table.expected.iter().find(|it| it.id == used.id)?.clone())))
        })
    }

    fn check_may_read_violations(&self, expectation: &Expectation) -> Result<()> {
        if self.found.expanding.contains(&expectation.id) {
            let name = &expectation.name;
            return Err(error!(INVALID_OBJECT_DEFINITION, "infinite recursion detected in expectation \"{name}\""));
        }
        if let Some(level) = self.levels.iter().find(|it| matches!(it.clause, Clause::Expectation | Clause::Policy)) {
            return Err(Error::unsupported(format_args!("violations in {}", level.clause.name())));
        }
        Ok(())
    }
}

/// Whether it does more than compare values, and so may fail on one.
fn computes(condition: &Expr) -> bool {
    condition.contains(&|part| match part {
        Expr::Call { .. } => true,
        Expr::Cast { input, ty, .. } => input.as_constant().is_none() && !cast_is_noop(input.ty(), *ty),
        Expr::Subquery(subquery) => subquery.plan.contains(&|node| {
            let mut found = false;
            node.for_each_expr(&mut |expr| found = found || computes(expr));
            found
        }),
        _ => false,
    })
}

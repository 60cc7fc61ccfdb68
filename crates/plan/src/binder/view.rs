//! Reading a view through its query, which is bound as it was when the view was made.

use std::mem::take;
use std::sync::Arc;

use weir_functions::{FixedContext, Volatility};
use weir_parser::ast;
use weir_types::{Error, Result, error};

use super::locking::RowLock;
use super::scope::Relation;
use super::table::{relation_of, without_position};
use super::{Binder, Root};
use crate::{Environment, Expr, Plan, Table, TableKind, ViewDefinition};

impl Binder<'_> {
    /// Binds a view's query on its own. Also gives the context to evaluate it in.
    pub fn view_query(&mut self, view: &ViewDefinition) -> Result<(Root, FixedContext)> {
        let query = parse_view(view)?;
        let root = self.as_defined(view, &query, |binder, query| binder.root_query(query))?;
        Ok((root, self.view_context(view)?))
    }

    /// Lends a binder in which names mean what they did in the definition. `tree` is parsed from its text.
    pub(super) fn as_defined<S, T>(
        &mut self,
        view: &ViewDefinition,
        tree: &S,
        bind: impl for<'b> FnOnce(&mut Binder<'b>, &'b S) -> Result<T>,
    ) -> Result<T> {
        let context = self.view_context(view)?;
        // What this text names is no direct dependency of the text around it.
        let outer = (self.found.referenced.take(), take(&mut self.found.uses), take(&mut self.found.sequences));
        let env = Environment { search_path: &view.search_path, context: &context, ..self.env };
        let mut binder = Binder {
            view_inputs: Some(&view.inputs),
            uses: Some(&view.uses),
            sequences: &view.sequences,
            files: &view.files,
            pinned: true,
            ..Binder::new(env, self.found)
        };
        let bound = bind(&mut binder, tree).map_err(without_position);
        (self.found.referenced, self.found.uses, self.found.sequences) = outer;
        bound
    }

    pub(super) fn expanded(
        &mut self,
        table: &Arc<Table>,
        view: &ViewDefinition,
        lock: Option<RowLock>,
    ) -> Result<(Plan, Relation)> {
        if self.found.expanding.contains(&table.id) {
            return Err(infinite_recursion(table));
        }
        self.found.expanding.push(table.id);
        let query = parse_view(view)?;
        let bound = self.inside_view(table, |binder| {
            binder.as_defined(view, &query, |binder, query| binder.typed_query(query, lock))
        });
        self.found.expanding.pop();
        let (plan, outputs) = bound?;
        if matches!(table.kind, TableKind::LiveView(_))
            && plan.volatility() == Volatility::Zoned
            && let Some(zone) = view.time_zone.lines().next()
            && zone != self.env.context.locale().zone.name()
        {
            let what = format!("reading uncommitted changes through live view \"{}\" in another time zone", table.name);
            let hint = format!("The view depends on the time zone. Set it to '{zone}' first.");
            return Err(Error::unsupported(what).with_hint(hint));
        }
        if outputs.len() != table.width() {
            return Err(Error::internal(format!("the query of view \"{}\" has changed its columns", table.name)));
        }
        let values: Vec<Expr> = outputs.iter().map(|output| output.column.into()).collect();
        if self.found.views.is_some() {
            let columns = Vec::from_iter(values.iter().map(|value| self.found.ids.fresh_for(value, &table.name)));
            self.found.views.get_or_insert_default().extend(columns.first().map(|first| (first.id, table.id)));
            let plan = plan.project(columns.iter().copied().zip(values).collect());
            return Ok((plan, relation_of(table, columns.into_iter())));
        }
        let branch = self.branch(plan, values);
        Ok((*branch.plan, relation_of(table, branch.columns.into_iter())))
    }

    fn view_context(&self, view: &ViewDefinition) -> Result<FixedContext> {
        let locale = self.env.context.locale().with_conventions(&view.time_zone)?;
        Ok(FixedContext::new(locale, self.env.context.interrupt().clone()).with_budget(self.env.context.budget()))
    }
}

pub fn parse_view(view: &ViewDefinition) -> Result<ast::Query> {
    match weir_parser::parse(&view.sql)?.pop().map(|parsed| parsed.statement) {
        Some(ast::Statement::Query(query)) => Ok(*query),
        _ => Err(Error::internal("a view's definition is not a query")),
    }
}

pub(super) fn infinite_recursion(view: &Table) -> Error {
    error!(INVALID_OBJECT_DEFINITION, "infinite recursion detected in rules for relation \"{}\"", view.name)
}

//! Relations of the catalog: finding them, scanning them, and reading a live view through its query.

use std::sync::Arc;

use weir_functions::{FixedContext, Volatility};
use weir_parser::ast;
use weir_types::{Error, Locale, Result, TimeZone, Type, error};

use super::modify::Target;
use super::scope::{Field, Relation};
use super::{Binder, Root, Tuning};
use crate::{Column, Environment, Expr, Plan, Scan, Statistics, Table, TableKind, ViewDefinition};

/// The size of every relation where statistics must play no part.
const NOMINAL_ROWS: f64 = 1000.0;

impl Binder<'_> {
    /// Binds a view's query as it was bound when the view was made. Also gives the context to evaluate it in.
    pub fn view_query(&mut self, view: &ViewDefinition) -> Result<(Root, FixedContext)> {
        let locale = Locale { zone: TimeZone::parse(&view.time_zone)?, ..self.env.context.locale().clone() };
        let context = FixedContext::new(locale, self.env.context.interrupt().clone());
        let parsed = weir_parser::parse(&view.sql)?;
        let [weir_parser::Parsed { statement: ast::Statement::Query(query), .. }] = &parsed[..] else {
            return Err(Error::internal("a view's definition is not a query"));
        };
        let env = Environment { search_path: &view.search_path, context: &context, ..self.env };
        let root = Binder { view_inputs: Some(&view.inputs), pinned: true, ..Binder::new(env, self.found) }
            .root_query(query)
            .map_err(without_position)?;
        Ok((root, context))
    }

    pub(super) fn named_relation(
        &mut self,
        name: &ast::ObjectName,
        alias: Option<&str>,
        events: bool,
    ) -> Result<(Plan, Relation)> {
        if name.schema.is_none()
            && let Some(scan) = self.cte_scan(&name.name, name.position)?
        {
            let error = || error!(WRONG_OBJECT_TYPE, "cannot monitor WITH query \"{name}\"").at(name.position);
            return if events { Err(error()) } else { Ok(scan) };
        }
        let table = self.table(name)?;
        if events {
            self.monitor(&table).map_err(|error| error.at(name.position))?;
        }
        if self.locks(alias.unwrap_or(&table.name)) {
            if events || !matches!(table.kind, TableKind::Table { .. }) {
                let error = error!(WRONG_OBJECT_TYPE, "cannot lock rows in {} \"{}\"", table.noun(), table.name);
                return Err(error.at(name.position));
            }
            let (plan, relation, target) = self.target_scan(table, alias);
            self.level().locks.iter_mut().for_each(|locks| locks.targets.push(target.clone()));
            return Ok((plan, relation));
        }
        if let (TableKind::LiveView(view), false) = (&table.kind, events)
            && self.env.expand.contains(&table.id)
        {
            return self.expanded(&table, view).map_err(|error| error.at(name.position));
        }
        let scan = Scan { events, ..self.scan(table.clone(), alias) };
        let relation = relation_of(&table, scan.columns.iter().map(|(_, column)| *column));
        Ok((Plan::Scan(scan), relation))
    }

    /// Finds a relation, and notes that the statement names it.
    pub(super) fn table(&mut self, name: &ast::ObjectName) -> Result<Arc<Table>> {
        self.check_database(name.database.as_ref(), name).map_err(|error| error.at(name.position))?;
        let schemas = name.schema.as_ref().map_or(self.env.search_path, std::slice::from_ref);
        let mut candidates = schemas.iter().filter_map(|schema| self.env.catalog.table(schema, &name.name));
        let Some(table) = candidates.find(|table| self.view_inputs.is_none_or(|inputs| inputs.contains(&table.id)))
        else {
            if schemas.iter().any(|schema| self.env.catalog.has_index(schema, &name.name)) {
                return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is an index", name.name).at(name.position));
            }
            return Err(error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist").at(name.position));
        };
        self.statistics(&table);
        Ok(table)
    }

    /// A scan whose rows can be locked and changed.
    pub(super) fn target_scan(&mut self, table: Arc<Table>, alias: Option<&str>) -> (Plan, Relation, Target) {
        let scan = self.scan(table.clone(), alias);
        let relation = relation_of(&table, scan.columns.iter().map(|(_, column)| *column));
        let target = Target { table, row_id: self.fresh("row_id", Type::Int8), old: scan.columns.clone() };
        (Plan::Scan(Scan { row_id: Some(target.row_id), ..scan }), relation, target)
    }

    fn scan(&mut self, table: Arc<Table>, alias: Option<&str>) -> Scan {
        let columns: Vec<_> =
            table.columns.iter().map(|column| self.fresh(&column.name, column.ty)).enumerate().collect();
        if let Some((_, first)) = columns.first() {
            self.found.scans.push((alias.unwrap_or(&table.name).to_owned(), first.id, columns.len()));
        }
        let (statistics, alias) = (self.statistics(&table), alias.map(str::to_owned));
        Scan { table, alias, columns, row_id: None, filter: Vec::new(), events: false, statistics }
    }

    fn statistics(&mut self, table: &Arc<Table>) -> Arc<Statistics> {
        if let Some((_, known)) = self.found.tables.iter().find(|(known, _)| known.id == table.id) {
            return known.clone();
        }
        let statistics = Arc::new(match self.found.tuning {
            Tuning::ToData => self.env.catalog.statistics(table),
            Tuning::None => Statistics { rows: NOMINAL_ROWS, columns: Vec::new() },
        });
        self.found.tables.push((table.clone(), statistics.clone()));
        statistics
    }

    fn monitor(&mut self, table: &Arc<Table>) -> Result<()> {
        if table.kind == TableKind::System {
            return Err(error!(WRONG_OBJECT_TYPE, "cannot monitor system view \"{}\"", table.name));
        }
        match self.found.monitored.replace(table.clone()) {
            Some(_) => Err(Error::unsupported("monitoring more than one relation in a query")),
            None => Ok(()),
        }
    }

    fn expanded(&mut self, table: &Arc<Table>, view: &ViewDefinition) -> Result<(Plan, Relation)> {
        let (root, _) = self.view_query(view)?;
        if root.plan.volatility() == Volatility::Zoned && view.time_zone != self.env.context.locale().zone.name() {
            let what = format!("reading uncommitted changes through live view \"{}\" in another time zone", table.name);
            let hint = format!("The view depends on the time zone. Set it to '{}' first.", view.time_zone);
            return Err(Error::unsupported(what).with_hint(hint));
        }
        let values: Vec<Expr> = root.output.iter().flatten().map(|output| output.column.into()).collect();
        if !values.iter().map(Expr::ty).eq(table.columns[..table.width()].iter().map(|column| column.ty)) {
            return Err(Error::internal(format!("the query of live view \"{}\" has changed its columns", table.name)));
        }
        let branch = self.branch(root.plan, values);
        Ok((*branch.plan, relation_of(table, branch.columns.into_iter())))
    }
}

/// The relation whose columns are the first ones of `table`.
pub(super) fn relation_of(table: &Arc<Table>, columns: impl Iterator<Item = Column>) -> Relation {
    let field = |(position, column): (usize, Column)| {
        let known = &table.columns[position];
        Field { hidden: known.hidden, origin: Some((table.id, position)), ..Field::new(&known.name, column) }
    };
    Relation {
        table: Some(table.clone()),
        ..Relation::new(Some(&table.name), columns.enumerate().map(field).collect())
    }
}

/// For an error in text from the catalog, whose positions mean nothing in the statement.
pub(super) fn without_position(mut error: Error) -> Error {
    error.position = None;
    error
}

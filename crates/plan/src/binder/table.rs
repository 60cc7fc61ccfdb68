//! Relations of the catalog: finding them and scanning them.

use std::borrow::Cow;
use std::sync::Arc;

use weir_parser::ast;
use weir_types::{Error, Privileges, Result, Type, error};

use super::modify::Target;
use super::scope::{Field, Relation};
use super::{Binder, Tuning};
use crate::{BoundIndex, Column, Expr, Plan, Scan, Statistics, Table, TableKind, ViewInput, is_temporary, plan_index};

/// The size of every relation where statistics must play no part.
const NOMINAL_ROWS: f64 = 1000.0;

impl<'a> Binder<'a> {
    pub(super) fn step(&self) -> Option<&'a crate::StepNames> {
        self.env.catalog.step().filter(|_| self.view_inputs.is_none())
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
            self.check_not_locked(alias.unwrap_or(&name.name), "a WITH query")?;
            return if events { Err(error()) } else { Ok(scan) };
        }
        if let (None, false) = (&name.schema, events)
            && let Some(rows) = self.row_set(&name.name)?
        {
            return Ok(rows);
        }
        let table = self.table(name)?;
        if table.remote().is_some() {
            return self.remote_relation(table, name, (alias, events));
        }
        if table.is_private() {
            return self.read(table, name, alias, events);
        }
        let (plan, relation) = self.guarded(table.clone(), name, alias, events)?;
        Ok((plan, self.as_stored_text_knows(&table, relation)))
    }

    /// Reads a relation with the reader's rights, and under its policies.
    pub(super) fn guarded(
        &mut self,
        table: Arc<Table>,
        name: &ast::ObjectName,
        alias: Option<&str>,
        events: bool,
    ) -> Result<(Plan, Relation)> {
        self.demand(&table, Privileges::SELECT);
        let locks = self.lock_count();
        let (plan, relation) = self.read(table.clone(), name, alias, events)?;
        let is_locked = self.lock_count() > locks;
        Ok((self.guard_read(&table, plan, &relation, is_locked)?, relation))
    }

    pub(super) fn as_stored_text_knows(&self, table: &Table, relation: Relation) -> Relation {
        match self.view_inputs.and_then(|inputs| inputs.iter().find(|input| input.id == table.id)) {
            Some(input) => as_first_seen(relation, input),
            None => relation,
        }
    }

    fn read(
        &mut self,
        table: Arc<Table>,
        name: &ast::ObjectName,
        alias: Option<&str>,
        events: bool,
    ) -> Result<(Plan, Relation)> {
        if events {
            self.monitor(&table).map_err(|error| error.at(name.position))?;
        }
        let lock = self.locks(alias.unwrap_or(&table.name));
        match &table.kind {
            TableKind::View { definition, .. } if !self.found.scans_views => {
                return self.expanded(&table, definition, lock).map_err(|error| error.at(name.position));
            }
            TableKind::Materialized { populated: false, .. } if self.found.tuning == Tuning::ToData => {
                let message = format!("materialized view \"{}\" has not been populated", table.name);
                return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "{message}")
                    .with_hint("Use the REFRESH MATERIALIZED VIEW command."));
            }
            _ => {}
        }
        if let Some(lock) = lock {
            if events || !matches!(table.kind, TableKind::Table { .. }) {
                let error = error!(WRONG_OBJECT_TYPE, "cannot lock rows in {} \"{}\"", table.noun(), table.name);
                return Err(error.at(name.position));
            }
            let (plan, relation, target) = self.target_scan(table, alias)?;
            self.level().locks.iter_mut().for_each(|locks| locks.targets.push((target.clone(), lock)));
            return Ok((plan, relation));
        }
        if let (TableKind::LiveView(view), false) = (&table.kind, events)
            && self.env.expand.contains(&table.id)
        {
            return self.expanded(&table, view, None).map_err(|error| error.at(name.position));
        }
        let mut scan = self.scan(table.clone(), alias)?;
        scan.events |= events;
        let relation = relation_of(&table, scan.columns.iter().map(|(_, column)| *column));
        Ok((Plan::Scan(scan), relation))
    }

    /// Finds a relation, and notes that the statement names it.
    pub(super) fn table(&mut self, name: &ast::ObjectName) -> Result<Arc<Table>> {
        if let Some(table) = self.step().filter(|_| name.schema.is_none()).and_then(|it| it.private_named(&name.name)) {
            if self.found.referenced.is_some() {
                let what = format_args!("a stored query over a dataflow's private \"{}\"", table.name);
                return Err(weir_types::Error::unsupported(what).at(name.position));
            }
            return Ok(table.clone());
        }
        if let Some(table) = self.remote_table(name)? {
            return Ok(table);
        }
        let table = self.find_table(name)?;
        self.note_named(&table);
        Ok(table)
    }

    pub(super) fn note_named(&mut self, table: &Arc<Table>) {
        if self.found.referenced.is_some() {
            self.found.named.insert(table.id);
        }
        self.statistics(table);
    }

    pub(super) fn find_table(&self, name: &ast::ObjectName) -> Result<Arc<Table>> {
        self.check_database(name.database.as_ref(), name).map_err(|error| error.at(name.position))?;
        self.env.check_schema(name.schema.as_deref().filter(|_| self.view_inputs.is_none()), name.position)?;
        let written = name.schema.as_deref().map(|schema| self.env.schema(schema).to_owned());
        let schemas = written.as_ref().map_or(self.env.search_path, std::slice::from_ref);
        let find = |schema: &String| match self.view_inputs {
            Some(inputs) => {
                let mut inputs = inputs.iter().filter(|input| input.changes.is_none());
                let input = inputs.find(|input| input.schema == *schema && input.name == name.name)?;
                self.env.catalog.table_by_id(input.id)
            }
            None => self.env.catalog.table(schema, &name.name),
        };
        let Some(table) = schemas.iter().find_map(find) else {
            if schemas.iter().any(|schema| self.env.catalog.index_holder(schema, &name.name).is_some()) {
                return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is an index", name.name).at(name.position));
            }
            let mut error = error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist").at(name.position);
            error.hint = self.env.catalog.relation_hint(schemas, &name.name);
            return Err(error);
        };
        if is_temporary(&table.schema) && !self.env.search_path.contains(&table.schema) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot access temporary tables of other sessions"));
        }
        Ok(table)
    }

    /// A scan whose rows can be locked and changed.
    pub(super) fn target_scan(&mut self, table: Arc<Table>, alias: Option<&str>) -> Result<(Plan, Relation, Target)> {
        if let TableKind::View { definition, .. } = &table.kind {
            return self.view_target(&table, definition);
        }
        let scan = self.scan(table.clone(), alias)?;
        let relation = relation_of(&table, scan.columns.iter().map(|(_, column)| *column));
        // A remote row is known by its key.
        let row_id = self.fresh("row_id", if table.remote().is_some() { Type::RECORD } else { Type::Int8 });
        let target = Target { table, row_id, old: scan.columns.clone() };
        Ok((Plan::Scan(Scan { row_id: Some(target.row_id), ..scan }), relation, target))
    }

    pub(super) fn scan(&mut self, table: Arc<Table>, alias: Option<&str>) -> Result<Scan> {
        let columns: Vec<_> =
            table.columns.iter().map(|column| self.fresh(&column.name, column.ty)).enumerate().collect();
        if let Some((_, first)) = columns.first() {
            self.found.scans.push((alias.unwrap_or(&table.name).to_owned(), first.id, columns.len()));
        }
        let (mut statistics, alias) = (self.statistics(&table), alias.map(str::to_owned));
        let (indexes, step) = (self.indexes(&table)?, self.step().filter(|step| step.reads_as_batch(&table)));
        if let Some(step) = step {
            statistics = Arc::new(Statistics { rows: step.batch_rows, columns: Vec::new() });
        }
        Ok(Scan {
            table,
            alias,
            columns,
            row_id: None,
            filter: Vec::new(),
            events: step.is_some(),
            statistics,
            indexes,
        })
    }

    pub(super) fn indexes(&mut self, table: &Table) -> Result<Arc<[BoundIndex]>> {
        if let Some((_, known)) = self.found.indexes.iter().find(|(id, _)| *id == table.id) {
            return Ok(known.clone());
        }
        let bound = table.indexes.iter().map(|index| plan_index(table, index, &self.env));
        let bound: Arc<[BoundIndex]> = bound.collect::<Result<_>>()?;
        self.found.indexes.push((table.id, bound.clone()));
        Ok(bound)
    }

    pub(super) fn statistics(&mut self, table: &Arc<Table>) -> Arc<Statistics> {
        if let Some(rows) = self.step().and_then(|step| step.private_rows(table.id)) {
            return Arc::new(Statistics { rows, columns: Vec::new() });
        }
        if let Some((_, known)) =
            self.found.tables.iter().chain(&self.found.remote).find(|(known, _)| known.id == table.id)
        {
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
        if matches!(table.kind, TableKind::System | TableKind::View { .. }) {
            return Err(error!(WRONG_OBJECT_TYPE, "cannot monitor {} \"{}\"", table.noun(), table.name));
        }
        match self.found.monitored.replace(table.clone()) {
            Some(_) => Err(Error::unsupported("monitoring more than one relation in a query")),
            None => Ok(()),
        }
    }
}

/// The relation whose columns are the first ones of `table`.
pub(super) fn relation_of(table: &Arc<Table>, columns: impl Iterator<Item = Column>) -> Relation {
    let field = |(position, column): (usize, Column)| {
        let known = &table.columns[position];
        Field {
            hidden: known.hidden,
            origin: table.remote().is_none().then_some((table.id, position)),
            ..Field::new(&known.name, column)
        }
    };
    Relation {
        table: Some(table.clone()),
        ..Relation::new(
            Some(&table.name),
            columns.enumerate().filter(|(at, _)| !table.columns[*at].dropped).map(field).collect(),
        )
    }
}

/// The relation as a view knows it: with the names and the columns that it had when the view was made.
pub(super) fn as_first_seen(relation: Relation, input: &ViewInput) -> Relation {
    let input = relation.table.as_ref().map_or(Cow::Borrowed(input), |table| input.aligned(table));
    let fields = input.columns.iter().map(|column| match column.position.and_then(|at| relation.field_of(at)) {
        Some(at) => Field { name: column.name.clone(), ..relation.fields[at].clone() },
        // Either nothing reads it, though it still counts in a list of aliases, or it is a hidden column of a row that
        // is being written.
        None => {
            let known = column.position.and_then(|at| relation.table.as_ref()?.columns.get(at));
            let ty = known.map_or(Type::Text, |known| known.ty);
            Field { hidden: column.hidden, ..Field::new(&column.name, Expr::null(ty)) }
        }
    });
    let fields = fields.collect();
    let renamed = |table: Arc<Table>| match table.name == input.name && table.schema == input.schema {
        true => table,
        false => Arc::new(Table { schema: input.schema.clone(), name: input.name.clone(), ..Table::clone(&table) }),
    };
    Relation { table: relation.table.map(renamed), ..Relation::new(Some(&input.name), fields) }
}

/// For an error in text from the catalog, whose positions mean nothing in the statement.
pub(super) fn without_position(mut error: Error) -> Error {
    error.position = None;
    error
}

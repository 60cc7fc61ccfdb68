//! The committed catalog that all connections share, and the binder's view of a snapshot.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use weir_parser::ast::ChangeKind;
use weir_plan::{ColumnStatistics, Expectation, ObjectId, Routine, Statistics, Table, TableKind, Used};
use weir_storage::{Position, Store, TableId};

use super::{Catalog, Change, Offers};

/// Each statement reads only the version, and takes the lock if that has moved.
pub struct Published {
    version: AtomicU64,
    catalog: Mutex<Arc<Catalog>>,
}

/// A snapshot, with the sizes of its tables.
pub struct Planning<'a> {
    pub catalog: &'a Catalog,
    pub store: &'a Store,
    /// The role that a statement is planned for. With `None`, no rights are asked about.
    pub user: Option<ObjectId>,
    pub step: Option<&'a weir_plan::StepNames>,
    /// Gathers the relations that the binder finds by name.
    pub found: &'a RefCell<Vec<Arc<Table>>>,
    pub offers: Option<&'a Offers>,
    /// Whether a statement may be answered from live views that it does not name.
    pub answers_from_views: bool,
}

/// Stands in for the size of a system view, or of a table that is not committed yet.
const UNKNOWN_ROWS: f64 = 1000.0;

impl Published {
    pub fn new(catalog: Catalog) -> Published {
        Published { version: AtomicU64::new(catalog.version), catalog: Mutex::new(Arc::new(catalog)) }
    }

    pub fn version(&self) -> u64 {
        self.version.load(Ordering::Acquire)
    }

    pub fn load(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    pub fn publish(&self, changes: &[Change], position: Position) {
        let mut current = self.catalog.lock();
        let catalog = Arc::make_mut(&mut current);
        changes.iter().for_each(|change| catalog.apply(change));
        catalog.position = catalog.position.max(position);
        self.version.store(catalog.version, Ordering::Release);
    }
}

impl weir_plan::Catalog for Planning<'_> {
    fn authority(&self) -> Option<&dyn weir_plan::Authority> {
        self.user.map(|_| self as _)
    }

    fn step(&self) -> Option<&weir_plan::StepNames> {
        self.step
    }

    fn has_schema(&self, schema: &str) -> bool {
        self.catalog.schema(schema).is_some()
    }

    fn table(&self, schema: &str, name: &str) -> Option<Arc<Table>> {
        let table = Some(&self.catalog.holder(schema, name)?.table).filter(|table| table.name == name)?;
        self.found.borrow_mut().push(table.clone());
        Some(table.clone())
    }

    fn index_holder(&self, schema: &str, name: &str) -> Option<Arc<Table>> {
        self.catalog.holder(schema, name).map(|relation| &relation.table).filter(|table| table.name != name).cloned()
    }

    fn fulltext_indexes(&self, schema: &str) -> Vec<String> {
        let tables = self.catalog.relations().into_iter().map(|it| &it.table).filter(|table| table.schema == schema);
        let indexes = tables.flat_map(|table| &table.indexes);
        indexes.filter(|it| it.traits.method == weir_plan::IndexMethod::Fulltext).map(|it| it.name.clone()).collect()
    }

    fn relation_hint(&self, schemas: &[String], name: &str) -> Option<String> {
        self.catalog.relation_hint(schemas, name)
    }

    fn table_by_id(&self, id: ObjectId) -> Option<Arc<Table>> {
        Some(self.catalog.relation(id)?.table.clone())
    }

    fn changes(&self, source: &Arc<Table>, kind: ChangeKind) -> Option<Arc<Table>> {
        self.offers?.find(source, kind, self.store)
    }

    fn connection(&self, search_path: &[String], name: &str) -> Option<Used> {
        self.connection_by_id(self.catalog.connection_on(search_path, name, self.user)?)
    }

    fn connection_by_id(&self, id: ObjectId) -> Option<Used> {
        self.catalog.connection(id).map(|it| Used { id, schema: it.schema.clone(), name: it.name.clone() })
    }

    fn search_object(&self, kind: weir_types::Reg, schema: &str, name: &str) -> Option<ObjectId> {
        self.catalog.search_id(kind, schema, name)
    }

    fn search_name(&self, kind: weir_types::Reg, id: ObjectId, search_path: &[String]) -> Option<String> {
        self.catalog.search_name(kind, id, search_path)
    }

    fn search_meaning(&self, kind: weir_types::Reg, id: ObjectId) -> Option<weir_types::Meaning> {
        self.catalog.search_meaning(kind, id)
    }

    fn model(&self, search_path: &[String], name: &str) -> weir_types::Result<Arc<dyn weir_functions::Model>> {
        Ok(self.catalog.model_named(search_path, name, self.user)?.clone())
    }

    fn model_by_id(&self, id: ObjectId) -> Option<Arc<dyn weir_functions::Model>> {
        Some(self.catalog.model(id)?.clone())
    }

    fn change_source(&self, stream: ObjectId) -> Option<Arc<Table>> {
        self.table_by_id(self.catalog.change_stream(stream)?.source)
    }

    fn event_time(&self, stream: ObjectId) -> Option<usize> {
        self.catalog.relation(stream)?.watermark.map(|(column, _)| column)
    }

    fn sequence(&self, schema: &str, name: &str) -> Option<ObjectId> {
        let relation = self.catalog.holder(schema, name)?;
        relation.sequence.map(|_| relation.table.id)
    }

    fn expectation(&self, schemas: &[String], name: &str) -> Option<(Arc<Table>, Arc<Expectation>)> {
        let (table, expectation) = schemas.iter().find_map(|schema| self.catalog.expectation_named(schema, name))?;
        self.found.borrow_mut().push(table.clone());
        Some((table.clone(), expectation.clone()))
    }

    fn routines(&self, schema: &str, name: &str) -> Vec<Arc<Routine>> {
        self.catalog.routines(schema, name)
    }

    fn routine_by_id(&self, id: ObjectId) -> Option<Arc<Routine>> {
        self.catalog.routine(id).cloned()
    }

    fn defined_type(&self, schema: &str, name: &str) -> Option<weir_types::Type> {
        self.catalog.type_named(schema, name)
    }

    fn defined_type_by_id(&self, id: ObjectId) -> Option<weir_types::Type> {
        self.catalog.type_by_oid(id.0)
    }

    fn domain(&self, id: ObjectId) -> Option<Arc<weir_plan::Domain>> {
        self.catalog.user_type(id)?.domain.clone()
    }

    fn lends_function(&self, schema: &str, name: &str) -> bool {
        let installed = self.catalog.extensions().filter(|extension| extension.schema == schema);
        installed.filter_map(|it| crate::extensions::find(&it.name)).any(|found| found.functions.contains(&name))
    }

    fn children(&self, parent: ObjectId) -> Vec<Arc<Table>> {
        self.catalog.children(parent).cloned().collect()
    }

    fn views_over(&self, relation: ObjectId) -> Vec<Arc<Table>> {
        let is_view = |table: &&Arc<Table>| matches!(table.kind, TableKind::LiveView(_) | TableKind::View { .. });
        let dependants = self.catalog.dependants(relation).map(|dependant| &dependant.table);
        if self.answers_from_views { dependants.filter(is_view).cloned().collect() } else { Vec::new() }
    }

    fn statistics(&self, table: &Table) -> Statistics {
        let Some(stored) = self.store.table(TableId(table.id.0)) else {
            return Statistics { rows: UNKNOWN_ROWS, columns: Vec::new() };
        };
        let column = |position| match stored.column_statistics(position) {
            Ok(column) => ColumnStatistics {
                distinct: Some(column.distinct).filter(|distinct| *distinct >= 1.0),
                range: column.min.zip(column.max),
                nulls: Some(column.null_fraction).filter(|share| *share > 0.0),
            },
            Err(_) => ColumnStatistics::default(),
        };
        Statistics { rows: stored.rows() as f64, columns: (0..table.columns.len()).map(column).collect() }
    }
}

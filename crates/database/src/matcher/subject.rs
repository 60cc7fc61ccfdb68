//! A matcher's definition and the stored tables behind it, as one transaction has them.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};

use hashbrown::DefaultHashBuilder;
use weir_matching::{Column, Kind};
use weir_plan::{Matcher, ObjectId, Table};
use weir_quality::{compared_column, with_texts};
use weir_storage::{IndexId, KeyRange, LockMode, Record, Snapshot, TableId};
use weir_types::{Error, Result, Value};

use super::CHANGES;
use crate::catalog::Pipe;
use crate::session::Session;

pub struct Subject {
    pub relation: Arc<Table>,
    pub keeper: Arc<Pipe>,
    /// The table that it follows, and that table's rows.
    pub table: Arc<Table>,
    pub rows: weir_storage::Table,
}

/// The values that are compared, of one row.
#[derive(Clone)]
pub struct Compared(pub Vec<Value>);

/// A matcher's own rows.
pub struct Clusters {
    pub rows: weir_storage::Table,
    by_key: IndexId,
    by_cluster: IndexId,
}

impl Subject {
    /// It locks the table, and not the matcher's own relation.
    pub fn lock(session: &mut Session, id: ObjectId) -> Result<Subject> {
        let gone = || weir_types::error!(UNDEFINED_TABLE, "the matcher has been dropped");
        let source = session.context.catalog.relation(id).and_then(|it| it.table.matcher()).ok_or_else(gone)?.table;
        let rows = session.storage().table(TableId(source.0), LockMode::AccessShare)?;
        let catalog = &session.context.catalog;
        let [relation, table] = [id, source].map(|id| catalog.relation(id).map(|it| it.table.clone()).ok_or_else(gone));
        let relation = relation?;
        let keeper = relation.matcher().and_then(|matcher| catalog.pipe(matcher.keeper)).ok_or_else(gone)?.clone();
        Ok(Subject { relation, keeper, table: table?, rows })
    }

    pub fn matcher(&self) -> &Matcher {
        self.relation.matcher().expect("it was found as a matcher")
    }

    pub fn changes(&self) -> TableId {
        TableId(self.keeper.inputs[CHANGES].stream.0)
    }

    pub fn columns(&self) -> Vec<Column> {
        let columns = self.matcher().columns.iter().map(|it| (&self.table.columns[it.position], it.kind.as_deref()));
        columns.map(|(column, kind)| compared_column(&column.name, column.ty, kind.and_then(Kind::from_name))).collect()
    }

    /// A row of its change stream will do too, here and for what is compared.
    pub fn key(&self, record: &Record) -> Value {
        record.get(self.matcher().key)
    }

    pub fn compared(&self, record: &Record) -> Compared {
        Compared(self.matcher().columns.iter().map(|column| record.get(column.position)).collect())
    }

    pub fn find(&self, snapshot: &Snapshot, key: &Value) -> Result<Option<Record>> {
        first(&self.rows, snapshot, IndexId(self.matcher().key_index.0), key)
    }

    pub fn clusters(&self, session: &mut Session, mode: LockMode) -> Result<Clusters> {
        let [by_key, by_cluster, ..] = &self.relation.indexes[..] else {
            return Err(Error::internal("a matcher has lost an index"));
        };
        let rows = session.storage().table(TableId(self.relation.id.0), mode)?;
        Ok(Clusters { rows, by_key: IndexId(by_key.id.0), by_cluster: IndexId(by_cluster.id.0) })
    }
}

impl Compared {
    pub fn with_texts<T>(&self, take: impl FnOnce(&[Option<&str>]) -> T) -> T {
        with_texts(&self.0, take)
    }

    pub fn digest(&self) -> u64 {
        self.with_texts(digest)
    }
}

impl Clusters {
    pub fn find(&self, snapshot: &Snapshot, key: &Value) -> Result<Option<Record>> {
        first(&self.rows, snapshot, self.by_key, key)
    }

    /// A row that has yet to be clustered stands alone.
    pub fn name(&self, snapshot: &Snapshot, key: &Value) -> Result<Value> {
        Ok(self.find(snapshot, key)?.map_or_else(|| key.clone(), |record| record.get(Matcher::CLUSTER)))
    }

    pub fn members(&self, snapshot: &Snapshot, name: &Value) -> Result<weir_storage::IndexScan> {
        self.rows.seek(snapshot, self.by_cluster, KeyRange::equal(std::slice::from_ref(name)))
    }
}

/// Rows with one digest count as equal. It is never stored, and its seed is the process's own.
pub fn digest(texts: &[Option<&str>]) -> u64 {
    static HASHER: LazyLock<DefaultHashBuilder> = LazyLock::new(DefaultHashBuilder::default);
    HASHER.hash_one(texts)
}

fn first(table: &weir_storage::Table, snapshot: &Snapshot, index: IndexId, key: &Value) -> Result<Option<Record>> {
    Ok(table.seek(snapshot, index, KeyRange::equal(std::slice::from_ref(key)))?.advance()?.cloned())
}

//! Creating, changing and dropping tables, indexes and catalog objects. All of it is private until the commit.

use std::time::Duration;

use weir_types::{Error, Purpose, Result, Type, error};

use super::{LockMode, Transaction};
use crate::feed::Feed;
use crate::format::redo;
use crate::index::Index;
use crate::rows::Charge;
use crate::store::Ddl;
use crate::store::Ledger;
use crate::{IndexDefinition, IndexId, Position, Table, TableDefinition, TableId, TableKind, WriteError};

impl Transaction {
    /// Creates a table or a stream.
    pub fn create_table(&mut self, id: TableId, definition: TableDefinition) -> Result<Table> {
        if definition.kind == TableKind::View {
            return Err(Error::internal("a live view needs its inputs"));
        }
        self.create(Table::new(id, definition, None, &self.shared.options.budget))
    }

    /// Creates a live view. It stops no writer: its first step reads the inputs as of this transaction's commit, and
    /// later commits queue behind that.
    pub fn create_view(
        &mut self,
        id: TableId,
        columns: Vec<Type>,
        inputs: &[TableId],
        needs: crate::ViewNeeds,
    ) -> Result<Table> {
        let inputs =
            inputs.iter().map(|input| self.table(*input, LockMode::AccessShare)).collect::<Result<Vec<_>>>()?;
        self.create(Feed::view(id, columns, &inputs, needs, &self.shared))
    }

    /// The caller drops the views that read it, too.
    pub fn drop_table(&mut self, id: TableId) -> Result<()> {
        self.table(id, LockMode::AccessExclusive)?;
        self.log(|out| redo::put_drop(id, out))?;
        self.work().changes.edit(id, Ddl::Drop);
        Ok(())
    }

    /// A stream keeps the rows that a consumer has yet to process.
    pub fn truncate(&mut self, id: TableId) -> Result<()> {
        let table = self.table(id, LockMode::AccessExclusive)?;
        if table.kind() == TableKind::View {
            return Err(error!(WRONG_OBJECT_TYPE, "cannot truncate a live view"));
        }
        self.check_keeper(&table)?;
        if table.is_kept_in_place() {
            return self.remove_all(&table);
        }
        if self.remove_processed(&table)? {
            return Ok(());
        }
        if table.logs_writes() || !table.definition().logged {
            self.log(|out| redo::put_truncate(id, out))?;
        }
        self.note_emptying(&table);
        self.work().changes.edit(id, Ddl::Put(table.emptied()));
        Ok(())
    }

    /// Sets how long a stream keeps its rows. `None` is for ever.
    pub fn set_retention(&mut self, id: TableId, retain: Option<Duration>) -> Result<()> {
        let table = self.table(id, LockMode::AccessExclusive)?;
        if !matches!(table.kind(), TableKind::Stream { .. }) {
            return Err(error!(WRONG_OBJECT_TYPE, "only a stream has a retention"));
        }
        self.log(|out| redo::put_retention(id, retain, out))?;
        self.work().changes.edit(id, Ddl::Put(table.retaining(retain)));
        Ok(())
    }

    /// Writers of the table wait for the transaction; readers do not.
    pub fn create_index(&mut self, id: TableId, definition: IndexDefinition) -> Result<(), WriteError> {
        let table = self.table(id, LockMode::Share)?;
        if definition.unique && table.kind() == TableKind::View {
            return Err(Error::unsupported("a unique index on a live view").into());
        }
        self.observe(self.shared.timeline.committed());
        let index = Index::build(definition, table.stored(), Charge::Refusable(Purpose::Write), &self.interrupt)?;
        self.work().changes.edit(id, Ddl::AddIndex(index));
        Ok(())
    }

    pub fn drop_index(&mut self, id: TableId, index: IndexId) -> Result<()> {
        self.table(id, LockMode::AccessExclusive)?.index(index)?;
        self.work().changes.edit(id, Ddl::DropIndex(index));
        Ok(())
    }

    /// Adds or replaces a catalog object. The caller keeps two transactions from writing the same one.
    pub fn put_object(&mut self, id: u32, bytes: &[u8]) -> Result<()> {
        self.log(|out| redo::put_object(id, Some(bytes), out))?;
        self.work().changes.objects.push((id, Some(bytes.into())));
        // Dropping one object may change another, so only whoever creates can be refused.
        let memory = self.memory();
        memory.resize(memory.bytes() + Ledger::object_bytes(bytes));
        Ok(())
    }

    pub fn delete_object(&mut self, id: u32) -> Result<()> {
        self.log(|out| redo::put_object(id, None, out))?;
        self.work().changes.objects.push((id, None));
        Ok(())
    }

    fn remove_all(&mut self, table: &Table) -> Result<()> {
        let mut scan = table.scan(&self.latest());
        while let Some(record) = scan.advance()? {
            self.interrupt.check()?;
            self.remove(table, record.id())?;
        }
        Ok(())
    }

    /// Deletes the rows that all consumers are done with, unless that is every row. Says whether any stay.
    fn remove_processed(&mut self, stream: &Table) -> Result<bool> {
        let floor = stream.consumers().floor(self.shared.saved());
        if floor == Position::PENDING {
            return Ok(false);
        }
        let snapshot = self.latest();
        if !self.wrote_rows(stream.id()) && stream.rows_after(&snapshot, floor)? == 0 {
            return Ok(false);
        }
        // An earlier `TRUNCATE` of this transaction has deleted some, which a stream's readers cannot tell.
        let is_there = |id| stream.stored().newest(id).is_some();
        let mut scan = stream.scan(&snapshot);
        while let Some(record) = scan.advance()? {
            if stream.batch_of(record) <= floor && is_there(record.id()) {
                self.interrupt.check()?;
                self.remove(stream, record.id())?;
            }
        }
        Ok(true)
    }

    pub(super) fn create(&mut self, table: Table) -> Result<Table> {
        let id = table.id();
        if self.shared.table(id).is_some() || self.work().changes.ddl.contains_key(&id) {
            return Err(error!(DUPLICATE_TABLE, "relation with OID {} already exists", id.0));
        }
        self.log(|out| redo::put_create(&table, out))?;
        self.work().changes.edit(id, Ddl::Put(table.clone()));
        Ok(table)
    }
}

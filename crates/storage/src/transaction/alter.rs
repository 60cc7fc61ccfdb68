//! Changing a table's columns. A column keeps its number for good, so indexes and live views go on as they are.

use weir_types::{Error, Result, Type, Value};

use super::{LockMode, Transaction};
use crate::format::redo;
use crate::rows::Write;
use crate::store::{Changeset, Ddl};
use crate::{Table, TableDefinition, TableId, TableKind};

impl Transaction {
    /// Adds a last declared column, in which the rows that exist read `fill`, a value that has been fitted to `ty`.
    pub fn add_column(&mut self, id: TableId, ty: Type, fill: Value) -> Result<Table> {
        let table = match self.table(id, LockMode::AccessExclusive)? {
            stream if stream.stored().shape.is_stream() => stream,
            _ => self.alterable(id)?,
        };
        self.log(|out| redo::put_add_column(id, ty, &fill, out))?;
        Ok(self.work().changes.add_column(&table, ty, fill))
    }

    /// The column keeps its place and its type, and writers give null for it. What it reads as is not defined. The
    /// caller drops the indexes and the live views that use it.
    pub fn drop_column(&mut self, id: TableId, column: usize) -> Result<Table> {
        let table = self.alterable(id)?.without_column(column)?;
        self.log(|out| redo::put_drop_column(id, column, out))?;
        self.work().changes.edit(id, Ddl::Put(table.clone()));
        Ok(table)
    }

    /// Empties a table and gives it a new definition and no indexes, for a change that has to write every row again.
    /// A handle taken before still reads the old rows.
    pub fn redefine(&mut self, id: TableId, definition: TableDefinition) -> Result<Table> {
        if definition.kind != TableKind::Table {
            return Err(Error::unsupported("making a table into another kind of relation"));
        }
        let old = self.alterable(id)?;
        let table = old.redefined(definition);
        self.check_keeper(&table)?;
        self.log(|out| redo::put_redefine(&table, out))?;
        self.note_emptying(&old);
        self.work().changes.edit(id, Ddl::Put(table.clone()));
        Ok(table)
    }

    fn alterable(&mut self, id: TableId) -> Result<Table> {
        let table = self.table(id, LockMode::AccessExclusive)?;
        match table.kind() {
            TableKind::Table => Ok(table),
            TableKind::Stream { .. } => Err(Error::unsupported("changing the columns of a stream")),
            TableKind::View => Err(Error::unsupported("changing the columns of a live view")),
        }
    }
}

impl Changeset {
    pub fn add_column(&mut self, table: &Table, ty: Type, fill: Value) -> Table {
        let widened = table.with_column(ty, fill);
        widened.stored().widen();
        self.touch(table).writes.push(Write::Widen(table.definition().columns.len() as u32));
        self.edit(table.id(), Ddl::Put(widened.clone()));
        widened
    }
}

//! Rewriting a table: storage empties it under a new definition, and the old rows are loaded back and indexed again.
//!
//! To a live view that is a `TRUNCATE` and a load in one commit. Both copies are in memory until then.

use std::sync::Arc;

use weir_exec::{Inserter, Scalar};
use weir_plan::{Index, Table, TableKind};
use weir_storage::{IndexId, IndexScan, KeyRange, LockMode, Record, Scan, TableDefinition, TableId};
use weir_types::{Result, Value};

use crate::ddl::{columns, index};
use crate::session::Session;

/// A table's rows as they were at some point of the statement.
pub enum Source {
    Stored(Scan),
    Ordered(Box<IndexScan>),
}

impl Source {
    pub fn of(session: &mut Session, table: &Table) -> Result<Source> {
        let stored = session.storage().table(TableId(table.id.0), LockMode::AccessExclusive)?;
        Ok(Source::Stored(stored.scan(&session.storage().latest())))
    }

    pub fn in_order_of(session: &mut Session, table: &Table, index: &Index) -> Result<Source> {
        let stored = session.storage().table(TableId(table.id.0), LockMode::AccessExclusive)?;
        let scan = stored.seek(&session.storage().latest(), IndexId(index.id.0), KeyRange::equal(&[]))?;
        Ok(Source::Ordered(Box::new(scan)))
    }

    fn advance(&mut self) -> Result<Option<&Record>> {
        match self {
            Source::Stored(scan) => scan.advance(),
            Source::Ordered(scan) => scan.advance(),
        }
    }
}

/// Gives storage the definition of `table`. Each of `computed` makes one column from the old row; the rest are copied.
/// Only unique indexes are enforced.
pub fn run(session: &mut Session, table: &Table, source: Source, computed: &[(usize, Scalar)]) -> Result<()> {
    run_converting(session, table, source, computed, &|_| Ok(()))
}

/// As [`run`], and `convert` has the last word on each row.
pub fn run_converting(
    session: &mut Session,
    table: &Table,
    mut scan: Source,
    computed: &[(usize, Scalar)],
    convert: &dyn Fn(&mut [Value]) -> Result<()>,
) -> Result<()> {
    crate::ddl::reached::check_unreached(&session.context.catalog, table.id, "rewriting")?;
    let (logged, types) = (table.kind != TableKind::Table { unlogged: true }, columns::types(&table.columns));
    session.storage().redefine(TableId(table.id.0), TableDefinition { logged, ..TableDefinition::table(types) })?;
    session.note_write();
    let mut inserter = Inserter::unchecked(Arc::new(table.clone()), session)?;
    let width = table.columns.len();
    let mut old = vec![Value::Null; computed.iter().map(|(_, scalar)| scalar.slots()).fold(width, usize::max)];
    let (mut new, mut count) = (Vec::with_capacity(width), 0);
    while let Some(record) = scan.advance()? {
        count += 1;
        if count % columns::ROWS_PER_CHECK == 0 {
            session.context.interrupt.check()?;
        }
        (0..width).for_each(|position| old[position] = record.get(position));
        new.clear();
        new.extend(
            table
                .columns
                .iter()
                .zip(&old)
                .map(|(column, value)| if column.dropped { Value::Null } else { value.clone() }),
        );
        for (position, scalar) in computed {
            new[*position] = session.compute_for_rewrite(table.id, scalar, &mut old)?;
        }
        convert(&mut new)?;
        inserter.push(&new, session)?;
    }
    inserter.finish(session)?;
    session.storage().finish_rewrite(TableId(table.id.0));
    table.indexes.iter().try_for_each(|index| index::build(session, table, index))
}

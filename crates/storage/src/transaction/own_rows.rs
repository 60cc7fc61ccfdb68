//! The rows that a transaction has written, for whoever keeps an index of its own beside a table.

use weir_types::Result;

use super::Transaction;
use crate::rows::Write;
use crate::timeline::Sight;
use crate::{Record, Table};

/// How much of one transaction's writing to one table has been told.
#[derive(Default)]
pub struct WritesTold {
    /// The place of the table's rows among those touched. `TRUNCATE` gives it another.
    touched: usize,
    writes: usize,
    rewinds: usize,
}

impl Transaction {
    /// The rows that it has inserted into a stream one by one, in order. No snapshot shows them before the commit.
    pub fn own_events(&self, stream: &Table) -> Vec<Record> {
        let touched = self.work.iter().flat_map(|work| &work.changes.touched).filter(|it| it.table.shares_rows(stream));
        let ids = touched.flat_map(|touched| &touched.writes).flat_map(|write| write.rows());
        ids.filter_map(|id| stream.stored().newest(id)).collect()
    }

    /// Visits, as they are now, the rows that it has written since `told`, and those that a rollback has put back.
    pub fn own_rows(
        &mut self,
        table: &Table,
        told: &mut WritesTold,
        mut visit: impl FnMut(&Record) -> Result<()>,
    ) -> Result<()> {
        let Some(changes) = self.work.as_mut().map(|work| &mut work.changes) else { return Ok(()) };
        let (rewinds, mut writes) = (changes.rewinds.get_or_insert_default(), Vec::<&Write>::new());
        for rewind in rewinds[told.rewinds..].iter().filter(|rewind| rewind.touched == told.touched) {
            told.writes = told.writes.min(rewind.kept);
            writes.extend(rewind.undone.iter().filter(|_| rewind.table == table.id()));
        }
        told.rewinds = rewinds.len();
        if let Some(at) = changes.touched.iter().rposition(|touched| touched.table.shares_rows(table)) {
            let all = &changes.touched[at].writes;
            writes.extend(&all[if at == told.touched { told.writes } else { 0 }..]);
            (told.touched, told.writes) = (at, all.len());
        }
        let (rows, sight) = (table.stored(), Sight { own: Some((changes.writer.id, u32::MAX)), ..Sight::LATEST });
        for write in writes {
            write.rows().filter_map(|id| rows.fetch(id, sight)).try_for_each(|record| visit(&record))?;
            if let Write::Load(number) = *write
                && let Some(mut scan) = rows.with_group(number, |group| group.part(sight).scan())
            {
                while let Some(record) = scan.advance()? {
                    visit(record)?;
                }
            }
        }
        Ok(())
    }
}

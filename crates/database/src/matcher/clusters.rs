//! Naming clusters, and writing the rows that differ from what is stored.
//!
//! A cluster keeps a name if the row with that key is still in it. Of several such names it keeps the one that most of
//! its rows had, and then that of the row which has been unchanged for longest. Otherwise its least key names it.

use hashbrown::HashMap;
use weir_matching::{Member, Row};
use weir_plan::Matcher;
use weir_quality::score_value;
use weir_storage::{GROUP_ROWS, Record, RowId, RowLock, Snapshot, Wait, WriteError};
use weir_types::arrow::ColumnBuilder;
use weir_types::{Error, Result, Value};

use super::roster::Keys;
use super::subject::{Clusters, Subject};
use crate::pipe::Worker;

/// What is held for each row while all are written.
pub const BYTES_PER_ROW: usize = 2 * size_of::<(Row, Stored)>();

/// What is stored of some rows.
#[derive(Default)]
pub struct Standing {
    rows: HashMap<Row, Stored>,
    /// Those whose keys the table no longer has.
    gone: Vec<RowId>,
}

struct Stored {
    id: RowId,
    /// `None` if its row has gone.
    name: Option<Row>,
    score: Option<f64>,
}

impl Standing {
    /// Gives the row of a stored record's key, if there is one.
    pub fn add(&mut self, record: &Record, keys: &Keys) -> Option<Row> {
        let Some(row) = keys.row(&record.get(Matcher::KEY)) else {
            self.gone.push(record.id());
            return None;
        };
        let (name, score) = (keys.row(&record.get(Matcher::CLUSTER)), record.get(Matcher::SCORE).as_f64());
        self.rows.insert(row, Stored { id: record.id(), name, score });
        Some(row)
    }

    fn name(&self, cluster: &[Member], keys: &Keys) -> Row {
        if let [only] = cluster {
            return only.row;
        }
        let (old_name, mut counts) = (|row: &Row| self.rows.get(row)?.name, HashMap::<Row, usize>::new());
        cluster.iter().filter_map(|it| old_name(&it.row)).for_each(|name| *counts.entry(name).or_default() += 1);
        let rows = cluster.iter().map(|member| member.row);
        let names = rows.clone().filter(|row| old_name(row) == Some(*row));
        let kept = names.max_by_key(|row| (counts[row], std::cmp::Reverse(*row)));
        kept.or_else(|| rows.min_by_key(|row| keys.key(*row))).unwrap_or(cluster[0].row)
    }
}

pub fn write(
    worker: &mut Worker,
    (subject, stored, snapshot): (&Subject, &Clusters, &Snapshot),
    keys: &Keys,
    mut members: Vec<Member>,
    standing: Standing,
) -> Result<()> {
    let (table, interrupt, mut new) = (&stored.rows, worker.interrupt.clone(), Vec::new());
    let values = |(member, name): &(&Member, Row)| -> [Value; 3] {
        [keys.key(member.row).clone(), keys.key(*name).clone(), score_value(member.score)]
    };
    worker.session.note_write();
    let transaction = worker.session.storage();
    for id in &standing.gone {
        interrupt.check()?;
        transaction.lock_row(table, snapshot, *id, RowLock::Update, Wait::Block)?;
        transaction.delete(table, *id)?;
    }
    members.sort_unstable_by_key(|member| (member.cluster, member.row));
    for cluster in members.chunk_by(|a, b| a.cluster == b.cluster) {
        interrupt.check()?;
        let name = standing.name(cluster, keys);
        for member in cluster {
            match standing.rows.get(&member.row) {
                None => new.push((member, name)),
                Some(old) if old.name == Some(name) && old.score == score_value(member.score).as_f64() => {}
                Some(old) => {
                    transaction.lock_row(table, snapshot, old.id, RowLock::Update, Wait::Block)?;
                    transaction.update(table, old.id, values(&(member, name)).into()).map_err(failure)?;
                }
            }
        }
    }
    new.sort_unstable_by_key(|(member, _)| member.row);
    for rows in new.chunks(GROUP_ROWS) {
        interrupt.check()?;
        let mut columns =
            Vec::from_iter(subject.relation.columns.iter().map(|it| ColumnBuilder::new(it.ty, rows.len())));
        rows.iter().for_each(|row| columns.iter_mut().zip(&values(row)).for_each(|(column, it)| column.push(it)));
        transaction.append(table, columns.iter_mut().map(ColumnBuilder::finish).collect()).map_err(failure)?;
    }
    Ok(())
}

fn failure(error: WriteError) -> Error {
    match error {
        WriteError::Failed(error) => error,
        WriteError::Duplicate(_) => Error::internal("a matcher has two rows for one key"),
    }
}

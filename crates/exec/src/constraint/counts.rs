//! How many rows each expectation has checked, and how many of them have broken it.
//!
//! A statement adds a row with its own figures to a table that the expectation has. So writers never wait for each
//! other, and the figures commit, roll back and recover with the rows that they count. Now and then a writer folds the
//! rows of each hour into one.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use weir_storage::{LockMode, Locked, Record, RowLock, Snapshot, Table, TableId, Wait, WriteError};
use weir_types::{Result, SqlState, Timestamp, Value};

use crate::Host;

const HOUR: i64 = 3_600_000_000;
/// Earlier hours are folded into one row, which has none.
const KEPT_HOURS: i64 = 90 * 24;
/// A table is not folded below so many rows.
const FEWEST_FOLDED: u64 = 2 * KEPT_HOURS as u64;
/// Above that, one statement in so many tries, so that few do in vain while another has yet to commit.
const FOLDS_ONE_IN: u64 = 256;

/// For each table of counts, the rows checked and those in violation.
#[derive(Default)]
pub(super) struct Counts(Vec<(TableId, [i64; 2])>);

impl Counts {
    #[inline]
    pub fn add(&mut self, table: TableId, [checked, violated]: [i64; 2]) {
        match self.0.iter_mut().find(|(known, _)| *known == table) {
            Some((_, sums)) => *sums = [sums[0] + checked, sums[1] + violated],
            None => self.0.push((table, [checked, violated])),
        }
    }

    pub fn append(&mut self, other: Counts) {
        other.0.into_iter().for_each(|(table, counts)| self.add(table, counts));
    }

    pub fn store(self, host: &mut dyn Host) -> Result<()> {
        for (id, counts) in self.0.into_iter().filter(|(_, [checked, _])| *checked > 0) {
            let table = host.transaction().table(id, LockMode::RowExclusive)?;
            let hour = host.context().clock_time().0.div_euclid(HOUR) * HOUR;
            insert(&table, Some(hour), counts, host)?;
            if table.rows() > FEWEST_FOLDED && RandomState::new().hash_one(id).is_multiple_of(FOLDS_ONE_IN) {
                fold(&table, hour - KEPT_HOURS * HOUR, host)?;
            }
        }
        Ok(())
    }
}

/// The rows checked and those in violation, by the hour. Those of long ago have none.
pub fn read_counts(table: &Table, snapshot: &Snapshot) -> Result<Vec<(Option<Timestamp>, [i64; 2])>> {
    let (mut scan, mut sums) = (table.scan(snapshot), BTreeMap::new());
    while let Some(record) = scan.advance()? {
        add_up(&mut sums, record, i64::MIN);
    }
    Ok(sums.into_iter().map(|(hour, counts)| (hour.map(Timestamp), counts)).collect())
}

fn fold(table: &Table, first_hour: i64, host: &mut dyn Host) -> Result<()> {
    let snapshot = host.transaction().latest();
    let (mut scan, mut sums) = (table.scan(&snapshot), BTreeMap::new());
    while let Some(record) = scan.advance()? {
        match host.transaction().lock_row(table, &snapshot, record.id(), RowLock::Update, Wait::Skip) {
            Ok(Locked::Unchanged(_)) => host.transaction().delete(table, record.id())?,
            Err(error) if error.code != SqlState::SERIALIZATION_FAILURE => return Err(error),
            // Another is at it.
            _ => break,
        }
        add_up(&mut sums, record, first_hour);
    }
    sums.into_iter().try_for_each(|(hour, counts)| insert(table, hour, counts, host))
}

fn add_up(sums: &mut BTreeMap<Option<i64>, [i64; 2]>, record: &Record, first_hour: i64) {
    let hour = if let Value::TimestampTz(Timestamp(hour)) = record.get(0) { Some(hour) } else { None };
    let sums = sums.entry(hour.filter(|hour| *hour >= first_hour)).or_default();
    (1..).zip(sums).for_each(|(column, sum)| *sum += record.get(column).as_int().unwrap_or_default());
}

fn insert(table: &Table, hour: Option<i64>, [checked, violated]: [i64; 2], host: &mut dyn Host) -> Result<()> {
    let hour = hour.map_or(Value::Null, |hour| Value::TimestampTz(Timestamp(hour)));
    let inserted = host.transaction().insert(table, [hour, checked.into(), violated.into()].into());
    inserted.map(drop).map_err(WriteError::of_unindexed)
}

//! Tests the rows that a table already has against a constraint that is in the catalog.
//!
//! The caller has locked the tables against writers, so the newest rows are all there are, and none needs a lock.

use weir_plan::{Check, ObjectId};
use weir_storage::{LockMode, Record, TableId};
use weir_types::{Error, Result, Value};

use super::link::{Link, Modes};
use super::queue::Key;
use super::wording;
use crate::Host;

/// Rows between two looks at the interrupt.
const TICKS: u64 = 256;

pub fn validate_check(host: &mut dyn Host, table: ObjectId, name: &str) -> Result<()> {
    let rules = host.rules(table)?.ok_or_else(|| missing(name))?;
    let stored = host.transaction().table(TableId(table.0), LockMode::AccessShare)?;
    let (rows, mut slots) = (stored.scan(&host.transaction().latest()), Vec::new());
    let wanted = |check: &Check| check.name == name;
    for_each(rows, host, |record, host| match rules.broken_check(wanted, |at| record.get(at), &mut slots, host)? {
        Some(check) => Err(wording::violated_check(&rules.table, check)),
        None => Ok(()),
    })
}

pub fn validate_foreign_key(host: &mut dyn Host, table: ObjectId, name: &str) -> Result<()> {
    let rules = host.rules(table)?.ok_or_else(|| missing(name))?;
    let key = rules.table.foreign_keys.iter().find(|key| key.name == name).ok_or_else(|| missing(name))?;
    let modes = Modes { child: LockMode::AccessShare, parent: LockMode::RowShare };
    let link = Link::open(key.id, table, key.parent, modes, host)?.ok_or_else(|| missing(name))?;
    let (snapshot, mut last) = (host.transaction().latest(), Key::new());
    for_each(link.child_rows.scan(&snapshot), host, |record, host| {
        let (context, locale) = (host.context(), host.context().locale());
        let values: Key = key.columns.iter().map(|position| record.get(*position)).collect();
        let is_exempt = if key.match_full { values.iter().all(Value::is_null) } else { values.contains(&Value::Null) };
        if is_exempt || values == last {
            return Ok(());
        }
        let parent = link.as_parent_key(&values, locale).map(|key| link.find_parent(&key, &snapshot));
        parent.transpose()?.flatten().ok_or_else(|| wording::no_parent(&link, &values, context))?;
        last = values;
        Ok(())
    })
}

fn for_each(
    mut rows: weir_storage::Scan,
    host: &mut dyn Host,
    mut test: impl FnMut(&Record, &mut dyn Host) -> Result<()>,
) -> Result<()> {
    let mut count = 0_u64;
    while let Some(record) = rows.advance()? {
        test(record, host)?;
        count += 1;
        if count.is_multiple_of(TICKS) {
            host.context().interrupt().check()?;
        }
    }
    Ok(())
}

fn missing(name: &str) -> Error {
    Error::internal(format!("constraint \"{name}\" is not in the catalog"))
}

//! `VACUUM`, `ANALYZE` and `CHECKPOINT`: they do now what storage otherwise does by itself.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use weir_parser::ast::{Maintenance, NamedOption};
use weir_plan::{Table, TableKind};
use weir_storage::{Access, LockMode, TableId};
use weir_types::{Interrupt, Result, SqlState, error};

use crate::ddl::column_positions;
use crate::options::OptionList;
use crate::session::Session;
use crate::{Severity, Tag};

/// How long `VACUUM` waits for views over other tables.
const PATIENCE: Duration = Duration::from_secs(2);

#[rustfmt::skip]
const OF_VACUUM: &[&str] = &[
    "analyze", "disable_page_skipping", "freeze", "full", "index_cleanup", "parallel", "process_toast", "skip_locked",
    "truncate", "verbose",
];

pub fn vacuum(session: &mut Session, vacuum: &Maintenance) -> Result<Tag> {
    let options = flags("VACUUM", &vacuum.options, OF_VACUUM)?;
    let (analyze, full) = (options.flag("analyze")?, options.flag("full")? == Some(true));
    let workers = options.text("parallel")?.map(|text| text.parse::<u16>().ok().filter(|count| *count <= 1024));
    if workers == Some(None) {
        return Err(error!(SYNTAX_ERROR, "parallel workers for vacuum must be between 0 and 1024"));
    }
    if full && workers.flatten().is_some_and(|count| count > 0) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "VACUUM FULL cannot be performed in parallel"));
    }
    if analyze != Some(true) && vacuum.tables.iter().any(|table| !table.columns.is_empty()) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "ANALYZE option must be specified when a column list is provided"));
    }
    session.check_outside_block("VACUUM")?;
    let tables = targets(session, vacuum, "vacuum", &options)?;
    wait_for_views(session, &tables)?;
    // Its own lock would thwart compaction.
    session.release();
    for table in tables {
        session.context.interrupt.check()?;
        let id = TableId(table.id.0);
        // With no lock on it, a table may be dropped before its turn.
        let merged = session.shared.store.merge(id, &session.context.interrupt);
        if session.shared.store.table(id).is_some() {
            merged?;
        }
        if analyze == Some(true) {
            gather_statistics(session, &table)?;
        }
    }
    Ok(Tag::new("VACUUM"))
}

pub fn analyze(session: &mut Session, analyze: &Maintenance) -> Result<Tag> {
    let options = flags("ANALYZE", &analyze.options, &["skip_locked", "verbose"])?;
    targets(session, analyze, "analyze", &options)?.iter().try_for_each(|table| gather_statistics(session, table))?;
    Ok(Tag::new("ANALYZE"))
}

pub fn checkpoint(session: &mut Session) -> Result<Tag> {
    session.shared.store.checkpoint(&session.context.interrupt).map(|()| Tag::new("CHECKPOINT"))
}

/// A live view that is behind holds back every merge. Only one over these tables is worth a long wait.
fn wait_for_views(session: &mut Session, tables: &[Arc<Table>]) -> Result<()> {
    let (snapshot, catalog) = (session.snapshot(Access::Read), &session.context.catalog);
    let targets: HashSet<_> = tables.iter().map(|table| table.id).collect();
    let (interrupt, patience) = (&session.context.interrupt, Interrupt::default());
    patience.arm(Some(PATIENCE));
    for id in catalog.relations().into_iter().map(|relation| relation.table.id) {
        let Some(stored) = session.shared.store.table(TableId(id.0)) else { continue };
        let is_concerned = catalog.with_inputs([id]).iter().any(|input| targets.contains(input));
        // A view's own error is for its readers.
        stored.wait(&snapshot, if is_concerned { interrupt } else { &patience }).or_else(|_| interrupt.check())?;
    }
    Ok(())
}

fn flags<'a>(command: &str, options: &'a [NamedOption], known: &[&str]) -> Result<OptionList<'a>> {
    let options = OptionList::of_command(command, options, known)?;
    let is_flag =
        |name: &&&str| **name != "parallel" && (**name, options.text(name)) != ("index_cleanup", Ok(Some("auto")));
    known.iter().filter(is_flag).try_for_each(|name| options.flag(name).map(drop))?;
    Ok(options)
}

fn targets(
    session: &mut Session,
    command: &Maintenance,
    verb: &str,
    options: &OptionList<'_>,
) -> Result<Vec<Arc<Table>>> {
    let is_stored = |table: &Arc<Table>| !matches!(table.kind, TableKind::System | TableKind::View { .. });
    if command.tables.is_empty() {
        let catalog = session.context.catalog.clone();
        let tables = catalog.relations().into_iter().map(|relation| relation.table.clone()).filter(is_stored);
        return Ok(tables.filter(|table| session.may_maintain(table, verb)).collect());
    }
    let mut tables = Vec::new();
    for target in &command.tables {
        let found = session.find_holder(&target.name)?.map(|relation| relation.table.clone());
        if found.is_some_and(|table| !session.may_maintain(&table, verb)) {
            continue;
        }
        let (skips, limit) = (options.flag("skip_locked")? == Some(true), session.context.effective().lock_timeout);
        session.storage().set_lock_timeout(if skips { Some(Duration::ZERO) } else { limit });
        let locked = session.require_relation(&target.name, LockMode::ShareUpdateExclusive);
        session.storage().set_lock_timeout(limit);
        let table = match locked {
            Err(error) if skips && error.code == SqlState::LOCK_NOT_AVAILABLE => {
                let warning =
                    error!(LOCK_NOT_AVAILABLE, "skipping {verb} of \"{}\" --- lock not available", target.name.name);
                session.report(Severity::Warning, warning);
                continue;
            }
            locked => locked?.table,
        };
        column_positions(&table, &target.columns)?;
        if is_stored(&table) {
            tables.push(table);
        } else {
            let name = &table.name;
            let warning = error!(WARNING, "skipping \"{name}\" --- cannot {verb} non-tables or special system tables");
            session.report(Severity::Warning, warning);
        }
    }
    Ok(tables)
}

/// Storage keeps what it computes here until the table has changed enough to matter.
fn gather_statistics(session: &Session, table: &Table) -> Result<()> {
    let Some(stored) = session.shared.store.table(TableId(table.id.0)) else { return Ok(()) };
    // The committed table lacks the columns that this transaction has added.
    (0..stored.types().len()).try_for_each(|column| {
        session.context.interrupt.check()?;
        stored.column_statistics(column).map(drop)
    })
}

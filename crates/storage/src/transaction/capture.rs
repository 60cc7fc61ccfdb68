//! A transaction's part in change streams: making one, and appending to those of the tables that it has changed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;
use weir_types::{Error, Result};

use super::{LockMode, Transaction};
use crate::capture::{Appender, Capture, DIFF_COLUMN, Handover, Net, OP_COLUMN, Origin, Turn, TurnKind, outdated};
use crate::format::redo;
use crate::store::{Changeset, Ddl, missing};
use crate::{Position, Table, TableDefinition, TableId, TableKind};

impl Transaction {
    /// Creates a stream that gets the rows that appear in a table or live view, and if it `has_removals`, those that
    /// go. It keeps no row for its own sake. The caller drops it before its source, or any column that it has of it.
    ///
    /// It covers every later commit, and what this transaction goes on to do. A view takes a commit as a whole, so
    /// there this one is left out if it has changed anything beneath the view already, or has made the view.
    pub fn create_change_stream(&mut self, id: TableId, source: TableId, has_removals: bool) -> Result<Table> {
        let table = self.table(source, LockMode::AccessShare)?;
        if matches!(table.kind(), TableKind::Stream { .. }) {
            return Err(Error::internal("a stream has no change stream"));
        }
        let covers_creator =
            table.feed().is_some_and(|view| !changed(&self.work().changes).any(|it| view.hears(it.audience())));
        let added = has_removals.then_some(DIFF_COLUMN.1).into_iter().chain([OP_COLUMN.1]);
        let columns = table.definition().columns.iter().map(|ty| ty.physical()).chain(added).collect();
        let (kind, logged) = (TableKind::Stream { retain: Some(Duration::ZERO) }, self.lasts(&table)?);
        let stream = Table::new(id, TableDefinition { kind, logged, columns }, None, &self.shared.options.budget);
        let stream = self.create(stream.capturing(Some(Origin { source, has_removals, covers_creator })))?;
        let kind = TurnKind::Captured { stream: id, command: self.next_command() };
        self.work().changes.turns.push(Turn { table, kind });
        Ok(stream)
    }

    /// Makes a change stream go on with `view`, which this transaction has made in place of the stream's source. It
    /// gets the difference between the two. The caller drops the old one, whose columns the new one must start with.
    pub fn move_change_stream(&mut self, id: TableId, view: TableId) -> Result<()> {
        let (stream, source) = (self.table(id, LockMode::AccessExclusive)?, self.table(view, LockMode::AccessShare)?);
        if stream.definition().logged && !self.lasts(&source)? {
            return Err(Error::unsupported("putting an unlogged relation beneath a live view whose changes are read"));
        }
        self.log(|out| redo::put_source(id, view, out))?;
        self.work().changes.edit(id, Ddl::Put(stream.moved_to(view)));
        Ok(())
    }

    /// Says that the rows loaded since [`Transaction::redefine`] are the old ones, so that change streams get neither.
    pub fn finish_rewrite(&mut self, id: TableId) {
        let command = self.next_command();
        let is_last_emptying = |turn: &&mut Turn| turn.table.id() == id && matches!(turn.kind, TurnKind::Emptied);
        if let Some(turn) = self.work().changes.turns.iter_mut().rfind(is_last_emptying) {
            turn.kind = TurnKind::Rewritten { command };
        }
    }

    pub(super) fn note_emptying(&mut self, table: &Table) {
        self.work().changes.turns.push(Turn { table: table.clone(), kind: TurnKind::Emptied });
    }

    /// Appends what it has done to the change streams of its tables, and commits.
    pub(super) fn commit_captured(&mut self, published: impl FnOnce(Position)) -> Result<Position> {
        let (mut published, handovers) = (Some(published), self.begin_handovers()?);
        loop {
            for handover in &handovers {
                handover.catch_up(self, &self.shared.clone())?;
            }
            let changes = &self.work().changes;
            let (version, mut start) = (captures_version(changes), None);
            if version > 0 || !changes.turns.is_empty() {
                start = Some(self.savepoint());
                self.append_changes()?;
            }
            // Otherwise it could be among the writers that it holds.
            if handovers.is_empty() {
                self.wait_for_room()?;
            }
            let is_outdated = Cell::new(false);
            let check = |changes: &Changeset| {
                is_outdated.set(captures_version(changes) != version || !handovers.iter().all(Handover::is_complete));
                if is_outdated.get() { Err(outdated()) } else { Ok(()) }
            };
            let committed = self.commit_if(check, |position| published.take().into_iter().for_each(|it| it(position)));
            if !is_outdated.get() {
                return committed;
            }
            start.iter().for_each(|start| self.rollback_to(start));
        }
    }

    pub(crate) fn log_mark(&mut self, stream: &Table, cause: Position) -> Result<()> {
        if !stream.definition().logged {
            return Ok(());
        }
        self.log(|out| redo::put_mark(stream.id(), cause, out))
    }

    /// Commits what has been appended for a view, unless its captures have left `version`. It waits for no backlog,
    /// since the view that has it may be waiting for this one. The view's writers wait instead.
    pub(crate) fn commit_changes_of(self, view: &Table, version: u64) -> Result<()> {
        let check = || if view.captures().version() == version { Ok(()) } else { Err(outdated()) };
        match self.work.as_ref().filter(|work| !work.changes.is_empty()) {
            Some(work) => self.shared.commit_if(check, &work.changes, &work.redo, drop).map(drop),
            None => Ok(()),
        }
    }

    /// One for each committed view whose committed change streams it has moved.
    fn begin_handovers(&mut self) -> Result<Vec<Handover>> {
        if self.work().changes.ddl.is_empty() {
            return Ok(Vec::new());
        }
        let (shared, edited) = (self.shared.clone(), Vec::from_iter(self.work().changes.ddl.keys().copied()));
        let sources = edited.into_iter().filter_map(|id| shared.table(id)?.source().zip(self.find(id).ok()?.source()));
        let mut handovers = Vec::new();
        for (old, new) in BTreeMap::from_iter(sources.filter(|(old, new)| old != new)) {
            let (old, new) = (shared.table(old).ok_or_else(|| missing(old))?, self.find(new)?);
            handovers.push(Handover::begin(self, &shared, old, new)?);
        }
        handovers.iter().for_each(Handover::hold_writers);
        Ok(handovers)
    }

    /// Whether a restart leaves a source as it was. A table beneath a view may have changed its logging since the view
    /// was made, unless a stream lies there too.
    fn lasts(&mut self, source: &Table) -> Result<bool> {
        let Some(view) = source.feed().filter(|view| !view.covers_stream()) else {
            return Ok(source.definition().logged);
        };
        let mut tables = view.tables().iter();
        tables.try_fold(true, |all, id| Ok(self.table(*id, LockMode::AccessShare)?.definition().logged && all))
    }

    fn append_changes(&mut self) -> Result<()> {
        let changes = &self.work().changes;
        let committed =
            changed(changes).filter(|table| table.kind() == TableKind::Table && !table.captures().is_empty());
        let mut streams = SmallVec::<[TableId; 4]>::new();
        committed.for_each(|table| streams.extend(table.captures().list().iter().map(|capture| capture.stream)));
        streams.extend(changes.turns.iter().filter_map(|turn| match turn.kind {
            TurnKind::Captured { stream, .. } if turn.table.kind() == TableKind::Table => Some(stream),
            _ => None,
        }));
        streams.sort_unstable();
        streams.dedup();
        for id in streams {
            // One that is missing has been dropped, by this transaction or by one that has moved the version.
            let Ok(stream) = self.find(id) else { continue };
            let Some(Capture { origin, .. }) = stream.capture().map(Arc::as_ref) else { continue };
            let (origin, Ok(source)) = (*origin, self.find(origin.source)) else { continue };
            let (net, interrupt) =
                (Net::of(&self.work().changes, source, id, origin.has_removals), self.interrupt.clone());
            let mut appender = Appender::new(self, stream, origin, false);
            net.for_each(appender.width(), &interrupt, &mut |change| appender.add(&change))?;
            appender.flush()?;
        }
        Ok(())
    }
}

/// The tables whose rows it has changed, perhaps more than once each.
fn changed(changes: &Changeset) -> impl Iterator<Item = &Table> {
    let written = changes.touched.iter().filter(|touched| !touched.writes.is_empty());
    let turned = changes.turns.iter().filter(|turn| !matches!(turn.kind, TurnKind::Captured { .. }));
    written.map(|touched| &touched.table).chain(turned.map(|turn| &turn.table))
}

/// Versions only rise, so their sum moves whenever one does. It is 0 if none of the tables has ever had a capture.
fn captures_version(changes: &Changeset) -> u64 {
    changed(changes).map(|table| table.captures().version()).sum()
}

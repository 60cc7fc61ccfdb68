//! Handles events: checks that keys have their parents, and does to children what their foreign key says.
//!
//! A parent is looked for in the transaction's own view, so `REPEATABLE READ` cannot refer to a row that it does not see.
//! Children are looked for among the newest rows at every level, since one that was missed would be left an orphan.

use smallvec::SmallVec;
use weir_plan::{IndexKind, ObjectId, ReferentialAction, Timing, TriggerEvent};
use weir_storage::{Access, LockMode, Locked, Record, RowLock, Snapshot, Suspect, Wait};
use weir_types::{Error, Result, Value};

use super::deferred::Check;
use super::link::{Link, Modes};
use super::queue::{Event, Kind};
use super::{Guard, Queue, wording};
use crate::Host;

/// Events or rows between two looks at the interrupt.
const TICKS: u32 = 64;

#[derive(Default)]
pub(super) struct Enforcer {
    links: SmallVec<[Link; 1]>,
    /// Each is kept until the next write, or the next round of events.
    own: Option<Snapshot>,
    latest: Option<Snapshot>,
    ticks: u32,
}

/// Ends a statement that has written, and left these events.
pub(crate) fn enforce(mut queue: Queue, host: &mut dyn Host) -> Result<()> {
    let mut enforcer = Enforcer::default();
    loop {
        queue.end_writes();
        let (mut round, suspects) = (std::mem::take(&mut queue), host.transaction().take_suspects());
        round.counts.take().map_or(Ok(()), |counts| counts.store(host))?;
        let has_triggers = round.triggers.as_mut().is_some_and(|triggers| triggers.start_round());
        if round.events.is_empty() && suspects.is_empty() && !has_triggers {
            return Ok(());
        }
        queue.triggers = round.triggers.take();
        if host.is_replica() {
            round.events.clear();
        }
        // PostgreSQL finds a row's faults in this order.
        settle(&suspects, IndexKind::PrimaryKey, host)?;
        for (number, event) in round.events.drain(..).enumerate() {
            enforcer.fire_due(number, &mut queue, host)?;
            if host.deferred().defers(event.constraint, event.timing) {
                defer(Check::Reference(event), host);
            } else {
                enforcer.handle(&event, &mut queue, host)?;
                queue.end_writes();
            }
        }
        settle(&suspects, IndexKind::UniqueConstraint, host)?;
        settle(&suspects, IndexKind::Exclusion, host)?;
        enforcer.fire_due(usize::MAX, &mut queue, host)?;
        enforcer.end_round();
    }
}

/// Among the events from the one numbered `start` on, drops those whose parent is there, having locked it. This keeps
/// the queue of a bulk load short.
pub(crate) fn drop_satisfied(queue: &mut Queue, start: usize, host: &mut dyn Host) -> Result<()> {
    let mut enforcer = Enforcer::default();
    for event in queue.split_off(start) {
        enforcer.tick(host)?;
        if event.kind == Kind::Refers
            && !host.deferred().defers(event.constraint, event.timing)
            && let Some(link) = enforcer.link(&event, host)?
            && enforcer.has_parent(link, &event.values, host)?
        {
            continue;
        }
        queue.force(event, host.budget());
    }
    Ok(())
}

/// Looks for the parents of rows that are not written yet, so that a load can set the orphans aside.
#[derive(Default)]
pub(crate) struct Parents(Enforcer);

impl Parents {
    /// The fault of the first event from `start` on that has none. An event whose parent may yet come stays.
    pub fn missing(&mut self, queue: &mut Queue, start: usize, host: &mut dyn Host) -> Result<Option<Error>> {
        for event in queue.split_off(start) {
            if event.child == event.parent
                || host.is_replica()
                || host.deferred().defers(event.constraint, event.timing)
            {
                queue.force(event, host.budget());
            } else if let Some(link) = self.0.link(&event, host)?
                && !self.0.has_parent(link, &event.values, host)?
            {
                return Ok(Some(wording::no_parent(&self.0.links[link], &event.values, host.context())));
            }
        }
        Ok(None)
    }
}

/// Decides whether a row that met a rival in a deferrable index still has one.
pub(super) fn recheck(suspect: Suspect, host: &mut dyn Host) -> Result<()> {
    host.context().interrupt().check()?;
    let Err(failure) = host.transaction().recheck(suspect) else { return Ok(()) };
    Err(match host.rules(ObjectId(suspect.table.0))? {
        Some(rules) => wording::failed_write(failure, &rules.table, host.context()),
        None => failure.into(),
    })
}

/// Checks or defers the suspects in indexes of one kind.
fn settle(suspects: &[Suspect], kind: IndexKind, host: &mut dyn Host) -> Result<()> {
    for suspect in suspects {
        let (rules, id) = (host.rules(ObjectId(suspect.table.0))?, ObjectId(suspect.index.0));
        let mut indexes = rules.iter().flat_map(|rules| &rules.table.indexes);
        let index = indexes.find(|index| index.id == id);
        // A table that is being rewritten may not have its index in the catalog yet.
        let (found, timing) = index.map_or((kind, Timing::NotDeferrable), |index| (index.kind, index.timing));
        match found == kind {
            true if host.deferred().defers(id, timing) => defer(Check::Unique(*suspect, timing), host),
            true => recheck(*suspect, host)?,
            false => {}
        }
    }
    Ok(())
}

pub(super) fn defer(check: Check, host: &mut dyn Host) {
    let budget = host.budget().clone();
    host.deferred().push(check, &budget);
}

impl Enforcer {
    /// The events of what it writes go to `queue`.
    pub fn handle(&mut self, event: &Event, queue: &mut Queue, host: &mut dyn Host) -> Result<()> {
        self.tick(host)?;
        let Some(link) = self.link(event, host)? else { return Ok(()) };
        if event.kind == Kind::Refers {
            return self.check_reference(link, &event.values, host);
        }
        let (old, new) = event.values.split_at(self.links[link].key().columns.len());
        if event.writes() {
            host.transaction().set_making_room(event.kind == Kind::Deleted);
            let acted = self.act(link, event, (old, new), queue, host);
            host.transaction().set_making_room(false);
            acted?;
        }
        match event.action {
            // Another row may have taken the key over, and the default may be the very key that has gone.
            ReferentialAction::NoAction | ReferentialAction::SetDefault => {
                let snapshot = self.latest(host);
                match self.links[link].lock_parent(old, &snapshot, host)? {
                    true => Ok(()),
                    false => self.check_unreferenced(link, old, host),
                }
            }
            ReferentialAction::Restrict => self.check_unreferenced(link, old, host),
            ReferentialAction::Cascade | ReferentialAction::SetNull => Ok(()),
        }
    }

    /// Fires the triggers that come before the event with this number.
    #[inline]
    fn fire_due(&mut self, event: usize, queue: &mut Queue, host: &mut dyn Host) -> Result<()> {
        let Some(triggers) = queue.triggers.as_mut().filter(|triggers| triggers.is_due(event)) else { return Ok(()) };
        // They may write to the tables, or alter them.
        *self = Enforcer::default();
        triggers.fire_due(event, host)
    }

    fn check_reference(&mut self, link: usize, values: &[Value], host: &mut dyn Host) -> Result<()> {
        if self.has_parent(link, values, host)? {
            return Ok(());
        }
        let (snapshot, link) = (self.latest(host), &mut self.links[link]);
        if link.find_children(values, &snapshot, host)?.is_empty() {
            return Ok(());
        }
        Err(wording::no_parent(link, values, host.context()))
    }

    fn has_parent(&mut self, link: usize, values: &[Value], host: &mut dyn Host) -> Result<bool> {
        let link = &self.links[link];
        let Some(key) = link.as_parent_key(values, host.context().locale()) else { return Ok(false) };
        let snapshot = self.own.get_or_insert_with(|| host.transaction().start_statement(Access::Write).unrecorded());
        link.lock_parent(&key, snapshot, host)
    }

    fn check_unreferenced(&mut self, link: usize, old: &[Value], host: &mut dyn Host) -> Result<()> {
        let (snapshot, link) = (self.latest(host), &mut self.links[link]);
        let Some(key) = link.as_child_key(old, host.context().locale()) else { return Ok(()) };
        for child in link.find_children(&key, &snapshot, host)? {
            // The lock waits for a transaction that is deleting the child.
            if lock_child(link, child, &key, RowLock::KeyShare, &snapshot, host)?.is_some() {
                return Err(wording::still_referenced(link, old, host.context()));
            }
        }
        Ok(())
    }

    fn act(
        &mut self,
        number: usize,
        event: &Event,
        (old, new): (&[Value], &[Value]),
        queue: &mut Queue,
        host: &mut dyn Host,
    ) -> Result<()> {
        let deletes = event.kind == Kind::Deleted && event.action == ReferentialAction::Cascade;
        let link = &self.links[number];
        let mut guard = Guard::new(&link.child.table, true, host)?;
        guard.by_key = true;
        if guard.has_triggers() {
            let is_partial = event.kind == Kind::Deleted && !link.key().delete_sets.is_empty();
            let columns = if is_partial { &link.key().delete_sets } else { &link.key().columns };
            guard.begin(if deletes { TriggerEvent::Delete } else { TriggerEvent::Update }, columns, queue, host)?;
            (self.own, self.latest) = (None, None);
            // What they write is not among the children that have been hashed.
            self.links.iter_mut().for_each(Link::forget);
        }
        let (snapshot, link) = (self.latest(host), &mut self.links[number]);
        let Some(key) = link.as_child_key(old, host.context().locale()) else { return Ok(()) };
        let children = link.find_children(&key, &snapshot, host)?;
        if children.is_empty() {
            return Ok(());
        }
        (self.own, self.latest) = (None, None);
        let sets_key = link.key().columns.iter().any(|position| Guard::is_key(&link.child.table, *position));
        let strength = if deletes || sets_key { RowLock::Update } else { RowLock::NoKeyUpdate };
        for child in children {
            self.tick(host)?;
            let link = &self.links[number];
            host.transaction().check_visible(&link.child_rows, child.id())?;
            let Some(child) = lock_child(link, child, &key, strength, &snapshot, host)? else { continue };
            if deletes {
                guard.delete(&link.child_rows, &child, queue, host)?;
                continue;
            }
            let row = link.changed_child(&child, event, new, host)?;
            let target = (&*link.child.table, &link.child_rows);
            let Some(row) = guard.update(target, &child, row, queue, host)? else { continue };
            for link in self.links.iter_mut().filter(|link| link.child.table.id == event.child) {
                link.note_update(&child, &row);
            }
        }
        Ok(())
    }

    /// The parents of the next round have only just been locked, and may have gained children until then.
    fn end_round(&mut self) {
        (self.own, self.latest) = (None, None);
        self.links.iter_mut().for_each(Link::forget_if_stale);
    }

    /// `None` if the foreign key has been dropped.
    fn link(&mut self, event: &Event, host: &mut dyn Host) -> Result<Option<usize>> {
        let mode = |is_written| if is_written { LockMode::RowExclusive } else { LockMode::RowShare };
        let refers = event.kind == Kind::Refers;
        let modes = Modes { child: mode(refers || event.writes()), parent: mode(!refers) };
        if let Some(known) = self.links.iter().position(|it| it.key().id == event.constraint && it.modes == modes) {
            return Ok(Some(known));
        }
        let Some(link) = Link::open(event.constraint, event.child, event.parent, modes, host)? else { return Ok(None) };
        // Its locks may have meant a wait.
        (self.own, self.latest) = (None, None);
        self.links.push(link);
        Ok(Some(self.links.len() - 1))
    }

    fn latest(&mut self, host: &mut dyn Host) -> Snapshot {
        self.latest.get_or_insert_with(|| host.transaction().latest()).clone()
    }

    fn tick(&mut self, host: &mut dyn Host) -> Result<()> {
        self.ticks = self.ticks.wrapping_add(1);
        if self.ticks.is_multiple_of(TICKS) { host.context().interrupt().check() } else { Ok(()) }
    }
}

/// The version that is locked, if that still has the key.
fn lock_child(
    link: &Link,
    child: Record,
    key: &[Value],
    strength: RowLock,
    snapshot: &Snapshot,
    host: &mut dyn Host,
) -> Result<Option<Record>> {
    Ok(match host.transaction().lock_row(&link.child_rows, snapshot, child.id(), strength, Wait::Block)? {
        Locked::Unchanged(_) => Some(child),
        Locked::Changed(newest) => Some(newest).filter(|newest| link.columns.match_with(newest, key)),
        Locked::Gone | Locked::Written | Locked::Busy => None,
    })
}

//! The passing of time, as commits. Views read no other clock, so a restart that feeds them the log gives what they had.
//!
//! A **tick** is a commit with no writes. One is made each second while a view compares rows with the time, and one for
//! each idle stream whose watermark a view follows.

use std::sync::atomic::Ordering::SeqCst;

use weir_types::{Result, Timestamp};

use crate::format::redo::{self, Redo};
use crate::store::{Changeset, Ledger, Shared};
use crate::{Store, Table};

impl Store {
    /// Commits the ticks that views are waiting for, as happens by itself each second.
    pub fn tick(&self) -> Result<()> {
        self.shared().tick_for_views()
    }
}

impl Shared {
    pub(crate) fn tick_for_views(&self) -> Result<()> {
        let before = self.timeline.committed();
        let may_idle = |stream: &Table| stream.event_time().is_some_and(|it| it.idle_timeout.is_some());
        let mut has_ticked = false;
        for stream in self.all_tables().iter().filter(|it| may_idle(it) && it.audience().follows_marks()) {
            has_ticked |= self.work_in_idleness(stream.id()).is_ok_and(|(_, last)| last > before);
        }
        if self.clock.has_feeds() {
            let now = self.options.clock.now();
            let mut ledger = self.ledger.lock();
            let time = now.max(ledger.time);
            self.commit_tick(&mut ledger, time, None)?;
            has_ticked = true;
        }
        if has_ticked { self.wait_durable(self.timeline.committed()) } else { Ok(()) }
    }

    /// It may also advance a stream's watermark.
    pub(crate) fn commit_tick(
        &self,
        ledger: &mut Ledger,
        time: Timestamp,
        advance: Option<(&Table, Timestamp)>,
    ) -> Result<()> {
        ledger.check_open()?;
        let (position, mut tick) = (self.timeline.committed().next(), Changeset::new(0));
        let logged = advance.filter(|(stream, _)| stream.definition().logged);
        if let Some(log) = self.log() {
            let mut record = Redo::new(0);
            match logged {
                Some((stream, to)) => record.add(log, |out| redo::put_advance(stream.id(), to, out))?,
                None => record.add(log, redo::put_tick)?,
            }
            record.commit(log, position, time, self.next_id.load(SeqCst))?;
        }
        // Just as recovery will see it.
        tick.is_tick = logged.is_none();
        tick.advances.extend(advance.map(|(stream, to)| (stream.id(), to)));
        self.publish(ledger, &tick, position, time);
        Ok(())
    }
}

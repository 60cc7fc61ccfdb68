//! Where a matcher's roster is kept, and how a new one gets there.
//!
//! The worker builds one at start, and whenever that is cheaper than following the changes. A reader builds one if it
//! finds none that is of use, as when the matcher is paused. One builds at a time, and waits for nothing meanwhile.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use weir_types::{Interrupt, Result};

use super::learned::Learned;
use super::roster::{Census, Roster};
use super::subject::Subject;
use crate::session::Session;

#[derive(Default)]
pub struct Shelf {
    roster: Mutex<Option<Arc<Roster>>>,
    building: Mutex<()>,
}

impl Shelf {
    pub fn bytes(&self) -> usize {
        self.get().map_or(0, |roster| roster.bytes.load(Relaxed))
    }

    pub fn clear(&self) {
        let old = self.roster.lock().take();
        drop(old);
    }

    pub(super) fn get(&self) -> Option<Arc<Roster>> {
        self.roster.lock().clone()
    }

    /// Gives one that `is_fit`, or else is new. `after_reading` is called if the table has been read for that.
    pub(super) fn obtain(
        &self,
        session: &mut Session,
        subject: &Subject,
        is_fit: impl Fn(&Roster) -> bool,
        after_reading: impl FnOnce(&mut Session) -> Result<()>,
    ) -> Result<Arc<Roster>> {
        let fit = || self.get().filter(|roster| roster.serves(subject) && is_fit(roster));
        if let Some(roster) = fit() {
            return Ok(roster);
        }
        let _building = loop {
            session.context.interrupt.check()?;
            if let Some(guard) = self.building.try_lock_for(Interrupt::POLL) {
                break guard;
            }
        };
        if let Some(roster) = fit() {
            return Ok(roster);
        }
        let census = Census::of_latest(session, subject)?;
        after_reading(session)?;
        let learned = match self.like(subject) {
            Some(old) => (!census.is_unlike(&old)).then(|| old.learned.clone()),
            None => Learned::stored(&subject.keeper, &session.shared.store),
        };
        let roster = Arc::new(census.into_roster(session, subject, learned)?);
        let old = self.roster.lock().replace(roster.clone());
        drop(old);
        Ok(roster)
    }

    /// The roster, if its model is one for this definition.
    pub(super) fn like(&self, subject: &Subject) -> Option<Arc<Roster>> {
        self.get().filter(|it| it.has_columns_of(subject) && it.learned.training == super::training(&subject.keeper))
    }
}

//! A connection's side of the functions that reach beyond its statement: notifications, signals and advisory locks.

use weir_functions::{AdvisoryLock, Backend, Context};
use weir_plan::ObjectId;
use weir_types::{Reservation, Result};

use super::SessionContext;
use crate::peers::{Action, Notification, Outbox};

/// What one hold of a lock takes, here and in the shared table.
const LOCK_BYTES: usize = 256;

/// What others see of a connection, or will when it commits.
#[derive(Default)]
pub struct Claims {
    pub outbox: Outbox,
    pub transaction_number: Option<i64>,
    /// Each as often as it was taken, in that order.
    of_transaction: Vec<AdvisoryLock>,
    of_connection: Vec<AdvisoryLock>,
    memory: Option<Reservation>,
}

/// How far a transaction's claims have got. The default is where it starts.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct ClaimsMark(usize, usize);

impl Claims {
    pub fn mark(&self) -> ClaimsMark {
        ClaimsMark(self.outbox.mark(), self.of_transaction.len())
    }
}

impl SessionContext {
    pub fn post(&self, action: Action) -> Result<()> {
        self.claims.borrow_mut().outbox.push(action, &self.budget)
    }

    pub fn rewind_claims(&mut self, mark: ClaimsMark) {
        let claims = self.claims.get_mut();
        if claims.mark() == mark {
            return;
        }
        match mark.0 {
            0 => claims.outbox = Outbox::default(),
            kept => claims.outbox.rewind(kept),
        }
        self.home.locks.release(self.process_id, claims.of_transaction.drain(mark.1..));
        claims.memory.take_if(|_| claims.of_transaction.is_empty() && claims.of_connection.is_empty());
    }
}

impl Backend for SessionContext {
    fn notify(&self, channel: &str, payload: &str) -> Result<()> {
        self.post(Action::Notify(Notification::checked(self.process_id, channel, payload)?.into()))
    }

    fn export_snapshot(&self) -> Result<String> {
        self.export()
    }

    fn channels(&self) -> Vec<String> {
        self.home.channels.of(self.process_id)
    }

    fn signal(&self, process_id: i32, terminate: bool) -> Result<bool> {
        let Some(peer) = self.peers.find(process_id) else { return Ok(false) };
        self.require_signal(peer.login(), terminate)?;
        if terminate {
            peer.interrupt.terminate()
        } else {
            peer.interrupt.cancel()
        };
        Ok(true)
    }

    fn lock(&self, lock: AdvisoryLock, waits: bool) -> Result<bool> {
        let mut claims = self.claims.borrow_mut();
        let count = claims.of_transaction.len() + claims.of_connection.len() + 1;
        claims.memory.get_or_insert_with(|| self.budget.reservation()).fit(count * LOCK_BYTES)?;
        if waits {
            let is_stuck =
                || self.shared.upgrade().is_some_and(|shared| crate::system::is_deadlocked(&shared, self.process_id));
            self.home.locks.acquire(
                self.process_id,
                lock,
                self.interrupt(),
                self.effective().lock_timeout,
                &is_stuck,
            )?;
        } else if !self.home.locks.try_acquire(self.process_id, lock) {
            return Ok(false);
        }
        let held = if lock.of_transaction { &mut claims.of_transaction } else { &mut claims.of_connection };
        held.push(lock);
        Ok(true)
    }

    fn unlock(&self, lock: AdvisoryLock) -> bool {
        let held = &mut self.claims.borrow_mut().of_connection;
        let found = held.iter().rposition(|known| *known == lock).map(|place| held.swap_remove(place));
        self.home.locks.release(self.process_id, found);
        found.is_some()
    }

    fn transaction_number(&self, needs: bool) -> Option<i64> {
        let number = &mut self.claims.borrow_mut().transaction_number;
        if needs { Some(*number.get_or_insert_with(|| self.peers.numbering.draw())) } else { *number }
    }

    fn server_start(&self) -> weir_types::Timestamp {
        self.peers.numbering.started
    }

    fn unlock_all(&self) {
        let mut claims = self.claims.borrow_mut();
        self.home.locks.release(self.process_id, std::mem::take(&mut claims.of_connection));
        if claims.of_transaction.is_empty() {
            claims.memory = None;
        }
    }

    fn comment(&self, oid: u32, column: i32, catalog: Option<&str>) -> Option<String> {
        let mut comments = self.catalog.comments(ObjectId(oid));
        let found = comments.find(|it| it.column == column && catalog.is_none_or(|catalog| it.catalog == catalog));
        let first = |name| crate::system::first_comment(&self.catalog, oid, name);
        let text = found.map(|comment| &*comment.text).or_else(|| first(catalog.unwrap_or("pg_namespace")));
        let of_search = || crate::system::text_search::comments().find(|it| (it.0, Some(it.2)) == (oid, catalog));
        text.filter(|text| !text.is_empty()).map(str::to_owned).or_else(|| of_search().map(|(.., text)| text))
    }

    fn temp_schema(&self) -> Option<u32> {
        Some(self.catalog.schema(self.temp_schema.as_ref()?)?.0)
    }
}

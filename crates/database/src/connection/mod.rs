//! A connection: the way in for SQL. Its methods are the messages of PostgreSQL's protocol, without the bytes.

mod extended;
mod simple;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use extended::Portal;
use hashbrown::HashMap;
use weir_types::{Error, Interrupt, Locale, Result};

use crate::Status;
use crate::session::{Block, Session};

/// One client's session. Dropping it rolls back its transaction.
///
/// A method that returns an error has already dealt with it as PostgreSQL does: the transaction is rolled back, and a
/// block stays failed until `ROLLBACK`. A panic in a statement is such an error, XX000.
pub struct Connection {
    /// They last until the transaction ends.
    portals: HashMap<String, Portal>,
    session: Session,
}

impl Connection {
    pub(crate) fn new(session: Session) -> Connection {
        Connection { portals: HashMap::new(), session }
    }

    /// Unique among the open connections.
    pub fn process_id(&self) -> i32 {
        self.session.context.process_id
    }

    /// A clone of this cancels the running statement from another thread.
    pub fn interrupt(&self) -> &Interrupt {
        &self.session.context.interrupt
    }

    pub fn status(&self) -> Status {
        match self.session.block {
            Block::None => Status::Idle,
            Block::Open => Status::InTransaction,
            Block::Failed => Status::Failed,
        }
    }

    pub fn locale(&self) -> &Locale {
        &self.session.context.locale
    }

    /// The settings that clients are told of: all of them at first, then those that have changed.
    pub fn changed_settings(&mut self) -> Vec<(&'static str, String)> {
        self.session.settings().take_unreported()
    }

    /// Fails the transaction, for an error of the caller's own.
    pub fn fail(&mut self) {
        self.portals.clear();
        self.session.abort();
    }

    fn guard<T>(&mut self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let transaction = self.session.ended;
        let result = catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|panic| Err(panic_error(&*panic)));
        if result.is_err() {
            self.fail();
        } else if self.session.ended != transaction {
            self.portals.clear();
        }
        result
    }
}

fn panic_error(panic: &(dyn Any + Send)) -> Error {
    let message = panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    Error::internal(format!("internal error: {}", message.unwrap_or("the statement panicked")))
}

//! A connection: the way in for SQL. Its methods are the messages of PostgreSQL's protocol, without the bytes.

mod data;
mod extended;
mod meter;
mod renewal;
mod signature;
mod simple;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use extended::Portal;
use hashbrown::HashMap;
pub use renewal::Fresh;
pub use signature::{Input, Returns, Signature};
use weir_types::{Budget, Encoding, Error, Interrupt, Locale, Privileges, Result, error};

use crate::database::Opening;
use crate::session::{Block, Session};
use crate::{Notification, Status, metrics, stack};

/// One client's session. Dropping it rolls back its transaction.
///
/// A method that returns an error has already dealt with it as PostgreSQL does: the transaction is rolled back, to
/// its last savepoint if it has one, and a block stays failed until `ROLLBACK`. A panic in a statement is such an
/// error, XX000.
pub struct Connection {
    /// They last until the transaction ends, or goes back to a savepoint from before them.
    portals: HashMap<String, Portal>,
    held: Option<meter::Held>,
    remembered: Option<signature::Remembered>,
    session: Session,
    _opening: Arc<Opening>,
}

impl Connection {
    pub(crate) fn new(session: Session, opening: Arc<Opening>) -> Connection {
        Connection { portals: HashMap::new(), remembered: None, held: None, session, _opening: opening }
    }

    /// Unique among the open connections.
    pub fn process_id(&self) -> i32 {
        self.session.context.process_id
    }

    /// For the system views to show. Only the first call counts.
    pub fn set_link(&self, link: crate::Link) {
        self.session.peer.link.get_or_init(|| link);
    }

    /// Notes that the client has logged in by a token, which may make no password and no other token.
    pub fn mark_as_by_token(&mut self) {
        self.session.context.is_by_token = true;
    }

    /// A clone of this cancels the running statement from another thread.
    pub fn interrupt(&self) -> &Interrupt {
        &self.session.context.interrupt
    }

    /// For a caller that holds messages or results on this connection's behalf.
    pub fn budget(&self) -> &Budget {
        &self.session.shared.budget
    }

    pub fn status(&self) -> Status {
        match self.session.block {
            Block::None => Status::Idle,
            Block::Open => Status::InTransaction,
            Block::Failed => Status::Failed,
        }
    }

    /// Whether the role that logged in is a superuser.
    pub fn is_superuser(&self) -> bool {
        self.session.context.catalog.is_superuser(self.session.context.login)
    }

    pub fn locale(&self) -> &Locale {
        &self.session.context.locale
    }

    /// That of the client's text, unless it is UTF-8.
    pub fn encoding(&mut self) -> Option<&'static Encoding> {
        self.session.settings().effective().style.encoding
    }

    /// The settings that clients are told of: all of them at first, then those that have changed.
    pub fn changed_settings(&mut self) -> Vec<(&'static str, String)> {
        let changed = self.session.settings().take_unreported();
        if let Some((_, name)) = changed.iter().find(|(setting, _)| *setting == "application_name") {
            self.session.peer.activity.lock().application.clone_from(name);
        }
        changed
    }

    /// Whether notifications may come now: the connection listens on a channel, and is between transactions.
    pub fn is_listening(&self) -> bool {
        self.session.listens && self.session.block == Block::None
    }

    /// Takes the notifications that have come, oldest first. The transactions that sent them are durable.
    pub fn notifications(&mut self) -> Result<Vec<Arc<Notification>>> {
        let shared = &self.session.shared;
        match self.is_listening().then(|| self.session.context.home.channels.take(self.process_id())).flatten() {
            Some((notifications, position)) => shared.store.wait_durable(position).map(|()| notifications),
            None => Ok(Vec::new()),
        }
    }

    /// Wakes the waker once, as soon as there are notifications to take. It must not block.
    pub fn wake_on_notification(&self, waker: &Waker) {
        self.session.context.home.channels.watch(self.process_id(), waker);
    }

    /// How long a server may wait for this client's next query.
    pub fn idle_limit(&self) -> Option<Duration> {
        let effective = self.session.context.effective();
        if self.session.block == Block::None { effective.idle_timeout } else { effective.idle_in_transaction_timeout }
    }

    /// What a server ends the connection with once that time has passed.
    pub fn idle_error(&self) -> Error {
        match self.session.block {
            Block::None => error!(IDLE_SESSION_TIMEOUT, "terminating connection due to idle-session timeout"),
            _ => {
                error!(IDLE_IN_TRANSACTION_SESSION_TIMEOUT, "terminating connection due to idle-in-transaction timeout")
            }
        }
    }

    /// What `sys.metrics` would show the current role, in Prometheus's text format.
    pub fn metrics(&mut self) -> Result<String> {
        self.guard(|Connection { session, .. }| {
            session.begin_statement()?;
            session.check_not_failed()?;
            // A role may have lost its right to the view.
            let view = session.context.catalog.holder("sys", "metrics").map(|view| view.table.id);
            session.context.require_schema("sys", Privileges::USAGE)?;
            view.map_or(Ok(()), |id| session.context.require(id, Privileges::SELECT))?;
            // As a query of the view would, so that the transaction's first catalog is its own database's.
            session.snapshot(weir_storage::Access::Read);
            let families = stack::deep(|| metrics::read(session))?;
            session.commit_implicit().map(|()| metrics::exposition(&families))
        })
    }

    /// Fails the transaction, for an error of the caller's own.
    pub fn fail(&mut self) {
        self.session.unwind_rights();
        self.session.abort();
        self.close_undone_portals();
    }

    fn guard<T>(&mut self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let result = catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|panic| Err(panic_error(&*panic)));
        if result.is_err() {
            self.fail();
        }
        self.close_undone_portals();
        result
    }

    fn close_undone_portals(&mut self) {
        match self.session.undone.take() {
            Some(0) => self.portals.clear(),
            Some(era) => self.portals.retain(|_, portal| portal.era < era),
            None => {}
        }
    }
}

pub(crate) fn panic_error(panic: &(dyn Any + Send)) -> Error {
    let message = panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    Error::internal(format!("internal error: {}", message.unwrap_or("the statement panicked")))
}

//! Counts each statement of a client as it ends, and logs it if it was slow.
//!
//! A statement's time runs until its last row has been handed over and, outside a block, until its transaction is
//! durable. So the extended protocol's last statement before `Sync` is held back until that has committed. The values of
//! parameters are never logged, and nor is an error's message, which may quote one.

use std::sync::Arc;
use std::time::Duration;

use weir_types::{Clock, Error, SystemClock, Timestamp};

use super::Connection;
use crate::access::masked_statement;
use crate::metrics::Kind;
use crate::session::{Prepared, Session};

/// As much of a statement as is logged.
const LOGGED_BYTES: usize = 8 << 10;

/// A statement that has run, and whose commit is yet to come.
pub struct Held {
    pub prepared: Arc<Prepared>,
    pub took: Duration,
}

impl Connection {
    /// Counts the statement that has been held back, if any, with so much more time.
    #[inline]
    pub(super) fn release_held(&mut self, more: Duration, error: Option<&Error>) {
        if let Some(Held { prepared, took }) = self.held.take() {
            self.session.meter(prepared.kind, &prepared.text, took + more, error);
        }
    }
}

impl Session {
    /// Since the statement at hand began, or last waited for events.
    pub(super) fn elapsed(&self) -> Duration {
        between(self.context.timed_from, SystemClock.now())
    }

    #[inline]
    pub(super) fn meter(&self, kind: Kind, text: &str, took: Duration, error: Option<&Error>) {
        let statements = &self.peer.tally.statements[kind as usize];
        if error.is_none() { &statements.succeeded } else { &statements.failed }.add(1);
        statements.durations.observe(took);
        self.log_if_notable(text, took, error);
    }

    #[inline]
    pub(super) fn log_if_notable(&self, text: &str, took: Duration, error: Option<&Error>) {
        let is_slow = self.context.effective().slow_after.is_some_and(|least| took >= least);
        if is_slow || error.is_some() {
            self.log(text, took, error, is_slow);
        }
    }

    #[cold]
    fn log(&self, text: &str, took: Duration, error: Option<&Error>, is_slow: bool) {
        let catalog = &self.context.catalog;
        macro_rules! entry {
            ($level:ident, $message:literal) => {
                tracing::$level!(
                    connection = self.context.process_id,
                    role = catalog.role_name(self.context.login),
                    database = catalog.bare_name(catalog.database),
                    application =
                        Some(self.context.settings.borrow().value("application_name")).filter(|it| !it.is_empty()),
                    duration_ms = took.as_micros() as f64 / 1e3,
                    sqlstate = error.map(|error| error.code.as_str()),
                    statement = shown(text),
                    $message
                )
            };
        }
        if is_slow { entry!(info, "slow statement") } else { entry!(debug, "statement failed") }
    }
}

/// The clock may have been set back meanwhile.
pub fn between(start: Timestamp, end: Timestamp) -> Duration {
    Duration::from_micros(u64::try_from(end.0.saturating_sub(start.0)).unwrap_or(0))
}

fn shown(text: &str) -> String {
    let (text, rest) = text.trim().split_at(text.trim().floor_char_boundary(LOGGED_BYTES));
    masked_statement(text) + if rest.is_empty() { "" } else { "..." }
}

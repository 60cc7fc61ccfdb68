//! Using one connection for several requests, of which none may find a trace of another.
//!
//! Only what every request may leave is cleared. Anything else is merely noticed, and the caller then connects anew:
//! dropping a session is the one way to be rid of all that it holds.

use hashbrown::HashMap;
use weir_functions::Backend;

use super::Connection;

/// How a connection was before its first statement.
pub struct Fresh {
    settings: HashMap<String, String>,
}

impl Connection {
    pub fn fresh(&mut self) -> Fresh {
        Fresh { settings: self.session.settings().values().clone() }
    }

    /// Makes the connection as good as new, or says that it cannot be.
    pub fn renew(&mut self, fresh: &Fresh) -> bool {
        let session = &mut self.session;
        session.statements.remove("");
        session.context.unlock_all();
        session.context.draws.forget();
        session.context.reseed();
        session.context.interrupt.arm(None);
        session.is_between_transactions()
            && session.statements.is_empty()
            && session.cursors.is_empty()
            && session.monitors.is_empty()
            && !session.listens
            && session.context.temp_schema.is_none()
            && session.context.interrupt.check().is_ok()
            && *session.settings().values() == fresh.settings
    }
}

//! What Weir asks of other systems. `weir-connect` has the clients, and the database knows only these traits.
//!
//! A [`Connector`] is one `type` of connection. From a connection's [`Settings`] it makes a [`Link`], which says what
//! that system can do:
//!
//! | module | a system that |
//! |---|---|
//! | [`sql`] | runs SQL on tables |
//! | [`capture`] | tells of each change to its tables |
//! | [`store`] | holds files |
//! | [`broker`] | carries messages |
//! | [`engine`] | runs continuous queries |
//! | [`model`] | has or runs pretrained models, and is no connection |
//!
//! Every call blocks. One that waits for the other system heeds the caller's [`Interrupt`], and gives up once that has
//! been silent for [`Settings::timeout`]. No error quotes a password, and the caller adds the connection's name.

pub mod broker;
pub mod capture;
pub mod engine;
pub mod model;
pub mod sql;
pub mod store;

mod failure;
mod settings;

use std::sync::Arc;

pub use failure::{is_passing, lost, silent, unreachable};
pub use settings::{Choices, Locate, MASK, Settings, duration};
use weir_types::{Interrupt, Result};

pub trait Connector: Send + Sync {
    /// As the option `type` spells it.
    fn kind(&self) -> &'static str;

    /// Besides `type`, `url` and `timeout`.
    fn options(&self) -> &'static [&'static str];

    /// Those of its options that are kept encrypted and never shown, however they were given.
    fn secret_options(&self) -> &'static [&'static str] {
        &["password"]
    }

    /// Its URL as it may be shown, if that leaves something out. The whole is then kept encrypted.
    fn masked_url(&self, url: &str) -> Option<String> {
        settings::masked_url(url)
    }

    /// Checks the settings, and reaches nothing yet.
    fn link(&self, settings: Settings) -> Result<Arc<dyn Link>>;
}

/// One connection's system. All that use the connection share it.
pub trait Link: Send + Sync {
    /// Reaches the system and logs in.
    fn test(&self, interrupt: &Interrupt) -> Result<()>;

    fn database(&self) -> Option<&dyn sql::Database> {
        None
    }

    fn capture(&self) -> Option<&dyn capture::Capture> {
        None
    }

    fn store(&self) -> Option<&dyn store::Store> {
        None
    }

    fn broker(&self) -> Option<&dyn broker::Broker> {
        None
    }

    fn webhook(&self) -> Option<&dyn broker::Webhook> {
        None
    }

    fn engine(&self) -> Option<&dyn engine::Engine> {
        None
    }
}

//! PostgreSQL's wire protocol, version 3.0: the [`Server`], and a small [`client`] for the shell.
//!
//! Each connection has a thread that blocks on its socket. Replies gather in one buffer, which is written when the
//! client waits for them or when it is full, so a round trip costs one read and one write.

mod bell;
pub mod client;
mod extended;
mod fields;
mod listener;
mod login;
mod recode;
mod replies;
mod roster;
mod scram;
mod server;
mod session;
mod socket;
mod throttle;
mod tls;
mod wire;

pub use listener::{accept, wake};
pub use replies::characters_before;
pub use roster::{check_room, shutting_down, too_many_clients};
pub use scram::generate_password;
pub use server::{Server, ServerOptions};
pub use socket::Socket;
pub use throttle::Throttle;
pub use tls::Tls;
pub use weir_database::Verifier;

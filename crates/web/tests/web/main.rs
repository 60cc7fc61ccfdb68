//! The HTTP server, through real sockets.

mod call;
#[path = "../../../server/tests/server/certificate.rs"]
mod certificate;
mod client;
mod docs;
mod formats;
mod isolation;
mod limits;
mod login;
mod metrics;
mod origin;
mod rig;
mod routes;
mod session;
mod sql;
mod tls;

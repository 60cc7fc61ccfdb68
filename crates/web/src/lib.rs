//! The HTTP services and the console.
//!
//! Each socket has a thread that blocks, as in PostgreSQL's protocol, and handlers are plain functions.
//!
//! | module | job |
//! |---|---|
//! | `server`, `roster` | the listener, and the bounds on sockets and running requests |
//! | `link` | hyper, driven by hand over a blocking socket |
//! | `attend`, `exchange`, `failure` | a request from its head to its answer or error |
//! | `origin`, `login`, `session`, `lease` | who is asking, and the database connection that it gets |
//! | `routes`, `openapi` | the table of routes, and the document that is made from it |
//! | `sql`, `call`, `data`, `metrics`, `probes`, `console` | the handlers |
//! | `json`, `name`, `values`, `outbox`, `arrow` | what handlers read and write |

mod arrow;
mod attend;
mod call;
mod console;
mod data;
mod exchange;
mod failure;
mod json;
mod lease;
mod link;
mod login;
mod metrics;
mod name;
mod openapi;
mod origin;
mod outbox;
mod probes;
mod roster;
mod routes;
mod server;
mod session;
mod sql;
mod values;

pub use server::{HttpServer, Timeouts};

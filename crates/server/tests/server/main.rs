//! Tests of the protocol, with a real driver and with raw sockets, against servers that each test starts on loopback.

mod cancel;
mod capacity;
mod certificate;
mod copy;
mod driver;
mod encoding;
mod extended;
mod fuzz;
mod idle;
mod login;
mod malformed;
mod memory;
mod peers;
mod raw;
mod remote;
mod rig;
mod roles;
mod simple;
mod subscriptions;
mod tls;

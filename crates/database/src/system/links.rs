//! How each connection has reached the server: `pg_stat_ssl`, and the functions that give the two ends.

use std::net::SocketAddr;

use weir_functions::{Call, Definition, scalar};
use weir_storage::Row;
use weir_types::{Locale, Result, Type, Value};

use super::functions::connection;
use super::{View, row};
use crate::Link;
use crate::session::Session;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 12249, name: "pg_stat_ssl", rows: encryption,
        columns: "pid int4, ssl bool, version text = NULL, cipher text = NULL, bits int4 = NULL, client_dn text = NULL, \
            client_serial numeric = NULL, issuer_dn text = NULL",
    },
    // Nobody logs in by GSSAPI.
    View {
        id: 12253, name: "pg_stat_gssapi",
        rows: |session| Ok(session.shared.peers.list().into_iter().map(|(id, _)| row![id]).collect()),
        columns: "pid int4, gss_authenticated bool = f, principal text = NULL, encrypted bool = f",
    },
];

pub const FUNCTIONS: &[Definition] = &[
    scalar("inet_client_addr() -> inet", |_, call| Ok(own(call)?.map(|link| host(link.client)).into()))
        .stable()
        .about("The client's address, or null with no server.")
        .example("inet_client_addr() IS NULL = (inet_client_port() IS NULL)", "t"),
    scalar("inet_client_port() -> int4", |_, call| Ok(own(call)?.map(|link| port(link.client)).into()))
        .stable()
        .about("The client's port, or null with no server.")
        .example("coalesce(inet_client_port(), 1) > 0", "t"),
    scalar("inet_server_addr() -> inet", |_, call| Ok(own(call)?.map(|link| host(link.server)).into()))
        .stable()
        .about("The address at which the client reached the server, or null with no server.")
        .example("inet_server_addr() IS NULL = (inet_server_port() IS NULL)", "t"),
    scalar("inet_server_port() -> int4", |_, call| Ok(own(call)?.map(|link| port(link.server)).into()))
        .stable()
        .about("The port at which the client reached the server, or null with no server.")
        .example("coalesce(inet_server_port(), 1) > 0", "t"),
];

/// As an `inet`.
pub fn host(address: SocketAddr) -> Value {
    let text = address.ip().to_canonical().to_string();
    Type::from_catalog_name("inet").and_then(|ty| Value::parse(&text, ty, &Locale::default()).ok()).into()
}

pub fn port(address: SocketAddr) -> i32 {
    address.port().into()
}

fn own(call: &Call) -> Result<Option<Link>> {
    let context = connection(call)?;
    Ok(context.peers.find(context.process_id).and_then(|peer| peer.link.get().copied()))
}

fn encryption(session: &mut Session) -> Result<Vec<Row>> {
    let peers = session.shared.peers.list().into_iter();
    Ok(peers.filter_map(|(id, peer)| Some(row![id, peer.link.get()?.is_encrypted])).collect())
}

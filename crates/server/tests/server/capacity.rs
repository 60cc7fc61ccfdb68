//! The limit on connections.

use postgres::NoTls;
use weir_server::ServerOptions;

use crate::raw::Raw;
use crate::rig::{Rig, code};

fn with_room_for(max_connections: usize) -> Rig {
    Rig::with(ServerOptions { max_connections, ..ServerOptions::default() })
}

#[test]
fn a_full_server_refuses_logins_and_still_takes_cancel_requests() {
    let rig = with_room_for(2);
    let (mut first, second) = (rig.raw(), rig.raw());
    assert_eq!(code(rig.config().connect(NoTls)), "53300");
    Raw::cancel(rig.address(), &second.key);
    first.send(b'X', b"").until_closed();
    assert_eq!(rig.lines("SELECT 1"), ["1"]);
}

#[test]
fn sockets_that_have_not_logged_in_are_bounded_too() {
    let rig = with_room_for(1);
    let mut working = rig.raw();
    let _silent: Vec<Raw> = (0..ServerOptions::SPARE_SOCKETS).map(|_| Raw::connect(rig.address())).collect();
    assert_eq!(Raw::connect(rig.address()).until_closed(), ["E FATAL 53300"]);
    assert_eq!(working.query(""), ["I", "Z I"]);
}

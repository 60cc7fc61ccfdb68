//! The limits on how long a client may stay silent.

use crate::rig::Rig;

#[test]
fn an_idle_transaction_is_ended_and_rolled_back() {
    let rig = Rig::start();
    rig.lines("CREATE TABLE t (n int); INSERT INTO t VALUES (0)");
    let mut idler = rig.raw();
    idler.query("SET idle_in_transaction_session_timeout = 30");
    // Neither time outside a block nor the time of a statement counts.
    rig.lines("SELECT pg_sleep(0.1)");
    assert_eq!(idler.query("BEGIN; UPDATE t SET n = 5; SELECT pg_sleep(0.1)").last().unwrap(), "Z T");
    assert_eq!(rig.lines("UPDATE t SET n = n + 1 RETURNING n"), ["1"]);
    assert_eq!(idler.until_closed(), ["E FATAL 25P03"]);
}

#[test]
fn an_idle_connection_is_ended_only_outside_a_block() {
    let rig = Rig::start();
    let mut idler = rig.raw();
    idler.query("BEGIN; SET idle_session_timeout = 30");
    rig.lines("SELECT pg_sleep(0.1)");
    assert_eq!(idler.query("COMMIT").last().unwrap(), "Z I");
    assert_eq!(idler.until_closed(), ["E FATAL 57P05"]);
}

#[test]
fn a_listener_is_ended_too() {
    let rig = Rig::start();
    let mut idler = rig.raw();
    idler.query("LISTEN news; SET idle_session_timeout = 30");
    assert_eq!(idler.until_closed(), ["E FATAL 57P05"]);
}

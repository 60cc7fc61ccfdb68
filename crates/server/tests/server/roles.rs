//! Logging in as other roles than the first: their passwords, the places kept from them, and the delay after a failure.

use std::time::{Duration, Instant};

use postgres::{Client, NoTls};
use weir_server::ServerOptions;

use crate::rig::{Rig, code};

fn log_in(rig: &Rig, user: &str, password: &str) -> Result<Client, postgres::Error> {
    rig.config().user(user).password(password).dbname("weir").connect(NoTls)
}

#[test]
fn every_failure_looks_alike() {
    let rig = Rig::start();
    rig.lines("CREATE USER ann PASSWORD 'sesame'; CREATE USER late PASSWORD 'sesame' VALID UNTIL '2001-01-01'; CREATE USER bare");
    assert!(log_in(&rig, "ann", "sesame").is_ok());
    for (user, password) in [("ann", "wrong"), ("late", "sesame"), ("bare", "sesame"), ("nobody", "sesame")] {
        let error = log_in(&rig, user, password).err().unwrap();
        let expected = format!("password authentication failed for user \"{user}\"");
        assert_eq!(error.as_db_error().unwrap().message(), expected);
    }
}

#[test]
fn each_failure_slows_the_next_attempt_whether_or_not_the_role_exists() {
    let rig = Rig::start();
    rig.lines("CREATE USER ann PASSWORD 'sesame'");
    for user in ["ann", "nobody"] {
        let started = Instant::now();
        (0..3).for_each(|_| assert_eq!(code(log_in(&rig, user, "wrong")), "28P01"));
        assert!(started.elapsed() >= Duration::from_millis(100 + 200 + 400), "{user}");
    }
    let started = Instant::now();
    assert!(log_in(&rig, "ann", "sesame").is_ok());
    assert!(started.elapsed() >= Duration::from_millis(800));
}

#[test]
fn the_last_places_are_kept_for_superusers() {
    let rig = Rig::with(ServerOptions { max_connections: 4, ..ServerOptions::default() });
    let mut admin = rig.driver();
    admin.batch_execute("CREATE USER ann PASSWORD 'sesame'").unwrap();
    let _first = log_in(&rig, "ann", "sesame").unwrap();
    assert_eq!(code(log_in(&rig, "ann", "sesame")), "53300");
    assert_eq!(rig.lines("SELECT 1"), ["1"]);
}

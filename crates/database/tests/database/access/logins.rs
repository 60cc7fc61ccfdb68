//! Who may connect, as whom, and whose connections they may stop.

use weir_database::{NAME, Verifier};

use super::{log_in, prepared};
use crate::driver::{Sql, code};

#[test]
fn a_login_takes_the_attribute_the_privilege_and_a_free_place() {
    let (database, mut admin) = prepared("CREATE ROLE team; ALTER ROLE ann CONNECTION LIMIT 1");
    let attempt = |user| code(database.connect(user, NAME, &[]));
    assert_eq!(attempt("team"), "28000");
    let first = log_in(&database, "ann");
    assert_eq!(attempt("ann"), "53300");
    drop(first);
    assert_eq!(attempt("ann"), "success");
    admin.ok("REVOKE CONNECT ON DATABASE weir FROM PUBLIC; GRANT CONNECT ON DATABASE weir TO team; GRANT team TO bob");
    assert_eq!([attempt("ann"), attempt("bob")], ["42501", "success"]);
    assert_eq!(code(database.connect("ann", "postgres", &[])), "success");
}

#[test]
fn a_password_is_kept_as_a_verifier_until_it_expires() {
    let (database, mut admin) = prepared("ALTER ROLE ann PASSWORD 'sesame'");
    let verifier = database.password_verifier("ann").unwrap();
    assert!(Verifier::parse(&verifier).unwrap().matches("sesame"));
    admin.ok(&format!("ALTER ROLE bob PASSWORD '{verifier}'; ALTER ROLE ann VALID UNTIL '2001-01-01'"));
    assert_eq!([database.password_verifier("ann"), database.password_verifier("bob")], [None, Some(verifier)]);
    assert_eq!(admin.rows("SELECT count(rolpassword) FROM pg_authid"), ["0"]);
    admin.fails("ALTER ROLE bob PASSWORD 'md50123456789abcdef0123456789abcdef'", "0A000");
    admin.ok("ALTER ROLE bob PASSWORD ''");
    assert_eq!(database.password_verifier("bob"), None);
}

#[test]
fn the_first_superuser_stays_one() {
    let (_, mut admin) = prepared("CREATE ROLE boss SUPERUSER; SET SESSION AUTHORIZATION boss");
    for change in ["NOSUPERUSER", "NOLOGIN", "RENAME TO other"] {
        admin.fails(&format!("ALTER ROLE weir {change}"), "0A000");
    }
    admin.fails("DROP ROLE weir", "55006");
}

#[test]
fn no_way_of_setting_a_role_reaches_another_users() {
    let (database, mut admin) = prepared("CREATE ROLE team ROLE ann; ALTER ROLE ann SET role = team");
    let mut ann = log_in(&database, "ann");
    assert_eq!(ann.rows("SELECT current_user, session_user, current_setting('is_superuser')"), ["team|ann|off"]);
    assert_eq!(ann.rows("SET ROLE NONE; RESET ROLE; SELECT current_user"), ["team"]);
    for way in [
        "SET SESSION AUTHORIZATION weir",
        "SET role TO weir",
        "SELECT set_config('Session_Authorization', 'bob', true)",
    ] {
        ann.fails(way, "42501");
    }
    let asking = |name: &str, value: &str| database.connect("ann", NAME, &[(name.to_owned(), value.to_owned())]);
    assert_eq!(code(asking("options", "-c role=weir")), "42501");
    assert_eq!(code(asking("deadlock_timeout", "9s")), "42501");
    assert_eq!(code(asking("session_authorization", "weir")), "0A000");
    admin.fails("ALTER ROLE ann SET session_authorization = weir", "0A000");
    ann.ok("SET ROLE NONE; ALTER ROLE ann SET role = weir");
    assert_eq!(log_in(&database, "ann").rows("SELECT current_user"), ["ann"]);
    admin.ok("DROP ROLE ann");
    ann.fails("CREATE TEMP TABLE t (n int)", "42704");
}

#[test]
fn a_role_stops_only_its_own_connections() {
    let (database, mut admin) = prepared("");
    let (mut ann, other, bob) = (log_in(&database, "ann"), log_in(&database, "ann"), log_in(&database, "bob"));
    let stop = |target: i32| format!("SELECT pg_terminate_backend({target})");
    ann.fails(&stop(bob.process_id()), "42501");
    ann.fails(&format!("SELECT pg_cancel_backend({})", bob.process_id()), "42501");
    assert_eq!(ann.rows(&stop(other.process_id())), ["t"]);
    admin.ok("GRANT pg_signal_backend TO ann");
    assert_eq!(ann.rows(&stop(bob.process_id())), ["t"]);
    ann.fails(&stop(admin.process_id()), "42501");
}

#[test]
fn a_role_is_kept_by_what_it_owns_in_any_database() {
    let (database, mut admin) = prepared("ALTER ROLE ann CREATEDB");
    log_in(&database, "ann").ok("CREATE DATABASE hers");
    database.connect("ann", "hers", &[]).unwrap().ok("CREATE TABLE t (n int)");
    let detail = admin.fails("DROP ROLE ann", "2BP01").detail.clone();
    assert_eq!(detail.as_deref(), Some("owner of database hers\n1 object in database hers"));
    admin.ok("DROP DATABASE hers");
    admin.ok("DROP ROLE ann");
}

//! The start of a connection: negotiation, the password, and the first settings.

use std::time::Duration;

use postgres::NoTls;
use weir_server::{ServerOptions, Verifier};

use crate::raw::{GSS_REQUEST, Raw, TLS_REQUEST, VERSION_3, strings};
use crate::rig::{PASSWORD, Rig, code};

#[test]
fn a_login_reports_the_settings_and_a_cancel_key() {
    let rig = Rig::start();
    let startup = ["user", "weir", "application_name", "till", "options", "-c TimeZone=Europe/Paris"];
    let replies = Raw::connect(rig.address()).startup(&startup).prove(PASSWORD);
    let version = format!("S server_version 15.0 (Weir {})", env!("CARGO_PKG_VERSION"));
    for wanted in ["R 0", "K", &version, "S client_encoding UTF8", "S application_name till", "S TimeZone Europe/Paris"]
    {
        assert!(replies.iter().any(|reply| reply == wanted), "{wanted} is not in {replies:?}");
    }
}

#[test]
fn a_wrong_password_and_an_unknown_user_look_alike() {
    let rig = Rig::start();
    assert_eq!(code(rig.config().password("wrong").connect(NoTls)), "28P01");
    assert_eq!(code(rig.config().password("").connect(NoTls)), "28P01");
    assert_eq!(code(rig.config().user("nobody").connect(NoTls)), "28P01");
    let salt = |user| {
        let challenge = Raw::connect(rig.address()).startup(&["user", user]).greet("n,,n=,r=x");
        challenge.split_once(",s=").unwrap().1.to_owned()
    };
    assert_eq!(salt("nobody"), salt("nobody"));
    assert_ne!(salt("nobody"), salt("other"));
    assert_eq!(salt("nobody").len(), salt("weir").len());
}

#[test]
fn only_a_proven_user_learns_of_a_missing_database_or_setting() {
    let rig = Rig::start();
    assert_eq!(code(rig.config().dbname("nope").connect(NoTls)), "3D000");
    assert_eq!(code(rig.config().options("-c nope=1").connect(NoTls)), "42704");
    assert_eq!(code(rig.config().dbname("nope").password("wrong").connect(NoTls)), "28P01");
}

#[test]
fn a_password_is_normalised_as_drivers_do() {
    let rig = Rig::start();
    rig.set_password("cafe\u{301}");
    assert!(rig.config().password("caf\u{e9}").connect(NoTls).is_ok());
    assert_eq!(code(rig.config().password("cafe").connect(NoTls)), "28P01");
    // SASLprep refuses a control character, and then both sides use the bytes as they are.
    rig.set_password("bell\u{7}");
    assert!(rig.config().password("bell\u{7}").connect(NoTls).is_ok());
}

#[test]
fn a_verifier_is_salted_and_reads_back() {
    let (first, second) = (Verifier::new("pw").unwrap().to_string(), Verifier::new("pw").unwrap().to_string());
    assert_ne!(first, second);
    let verifier = Verifier::parse(&first).unwrap();
    assert!(verifier.matches("pw") && !verifier.matches("Pw"));
    assert!(Verifier::parse(&first[..first.len() - 4]).is_none());
}

#[test]
fn no_query_runs_before_the_password() {
    let rig = Rig::start();
    let replies = Raw::connect(rig.address()).startup(&["user", "weir"]).query("CREATE TABLE t (a int)");
    assert_eq!(replies, ["R 10 SCRAM-SHA-256", "E FATAL 08P01"]);
    assert_eq!(code(rig.driver().batch_execute("SELECT * FROM t")), "42P01");
}

#[test]
fn a_malformed_exchange_ends_the_connection() {
    let rig = Rig::start();
    for first in ["", "n,,", "n,,n=,r=", "p=tls-server-end-point,,n=,r=x", "n,a=other,n=,r=x", "n,\u{e9}"] {
        assert_eq!(Raw::connect(rig.address()).startup(&["user", "weir"]).greet(first), "E FATAL 08P01", "{first}");
    }
    let proof = format!("{}=", "A".repeat(43));
    for last in [String::new(), "c=biws,r=x,p=short".to_owned(), format!("c=biws,r=x,p={proof}")] {
        let mut raw = Raw::connect(rig.address());
        raw.startup(&["user", "weir"]).greet("n,,n=,r=x");
        assert_eq!(raw.send(b'p', last.as_bytes()).until_closed(), ["E FATAL 08P01"], "{last}");
    }
}

#[test]
fn a_bad_start_up_message_is_refused() {
    let rig = Rig::start();
    for (version, body, wanted) in [
        (2 << 16, &b""[..], "0A000"),
        (-1, b"", "0A000"),
        (VERSION_3, b"\0", "28000"),
        (VERSION_3, b"user\0weir", "08P01"),
        (VERSION_3, b"user\0weir\0\0more", "08P01"),
        (VERSION_3, b"user\0\xff\0\0", "22021"),
        (VERSION_3, b"user\0weir\0replication\0database\0\0", "0A000"),
    ] {
        let replies = Raw::connect(rig.address()).opening(version, body).until_closed();
        assert_eq!(replies, [format!("E FATAL {wanted}")], "{}", body.escape_ascii());
    }
}

#[test]
fn a_newer_client_is_told_to_speak_3_0() {
    let rig = Rig::start();
    let mut raw = Raw::connect(rig.address());
    raw.opening(VERSION_3 + 2, &strings(&["user", "weir", "_pq_.novel", "on", ""]));
    assert_eq!(raw.reply().unwrap(), format!("v {VERSION_3} 1 _pq_.novel"));
    assert_eq!(raw.prove(PASSWORD).last().unwrap(), "Z I");
}

#[test]
fn encryption_that_is_not_on_offer_is_declined() {
    let rig = Rig::start();
    let mut raw = Raw::connect(rig.address());
    assert_eq!(raw.opening(GSS_REQUEST, b"").byte(), Some(b'N'));
    assert_eq!(raw.opening(TLS_REQUEST, b"").byte(), Some(b'N'));
    assert_eq!(raw.logged_in().query(""), ["I", "Z I"]);
}

#[test]
fn a_client_that_never_logs_in_is_dropped() {
    let rig = Rig::with(ServerOptions { login_timeout: Duration::from_millis(1), ..ServerOptions::default() });
    assert_eq!(Raw::connect(rig.address()).until_closed(), [""; 0]);
}

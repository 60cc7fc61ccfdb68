//! The shell's client and its URLs.

use weir_server::client::{Refusal, Remote, Reply, Url};

use crate::rig::{PASSWORD, Rig};

#[test]
fn a_url_has_defaults_and_escapes() {
    for (text, wanted) in [
        ("postgresql://", "weir None 127.0.0.1 5433 weir"),
        ("postgres://ann:p%40ss:word@db.example:6000/shop", r#"ann Some("p@ss:word") db.example 6000 shop"#),
        ("postgresql://[::1]:7/?user=bo&password=%C3%A9", "bo Some(\"\u{e9}\") ::1 7 weir"),
    ] {
        let Url { user, password, host, port, database, .. } = text.parse().unwrap();
        assert_eq!(format!("{user} {password:?} {host} {port} {database}"), wanted);
    }
}

#[test]
fn a_bad_url_is_refused_without_its_password() {
    for text in [
        "mysql://u:secret@h",
        "postgresql://u:secret@h:port",
        "postgresql://u:secret/x@h",
        "postgresql://u:secret?x@h",
        "postgresql://u:secret%zz@h",
        "postgresql://u:secret@[::1",
        "postgresql://h?pasword=secret",
        "postgresql://u:secret@h?sslmode=allow",
    ] {
        let error = text.parse::<Url>().err().unwrap();
        assert!(!format!("{error:?}").contains("secret"), "{error}");
    }
}

#[test]
fn a_refusal_says_what_is_lacking() {
    let rig = Rig::start();
    let connect = |login: &str| Remote::connect(&format!("postgresql://{login}@{}", rig.address()).parse().unwrap());
    assert!(matches!(connect("weir"), Err(Refusal::NeedsPassword)));
    assert!(matches!(connect("weir:wrong"), Err(Refusal::Failed(why)) if why.code == "28P01"));

    let mut remote = connect(&format!("weir:{PASSWORD}")).unwrap();
    remote.send("SELECT '\u{e9}', nope").unwrap();
    assert!(matches!(remote.reply().unwrap(), Reply::Error(error) if error.position == Some(12)));
}

//! Encrypted connections, with the test's own client and with the shell's.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tempfile::TempDir;
use weir_server::client::Remote;
use weir_server::{ServerOptions, Tls};

use crate::certificate;
use crate::raw::{Raw, TLS_REQUEST};
use crate::rig::{PASSWORD, Rig};

/// The server, the folder of its files, and its certificate.
fn start() -> (Rig, TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let (certificate, key) = certificate::write(folder.path(), 1);
    let tls = Some(Tls::load(&certificate, &key).unwrap());
    (Rig::with(ServerOptions { tls, ..ServerOptions::default() }), folder, certificate)
}

#[test]
fn both_versions_carry_large_messages_both_ways_and_end_cleanly() {
    let (rig, _folder, certificate) = start();
    for version in [&rustls::version::TLS12, &rustls::version::TLS13] {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(&certificate).unwrap()).unwrap();
        #[expect(deprecated, reason = "it is the one provider that is built")]
        let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = builder.with_protocol_versions(&[version]).unwrap().with_root_certificates(roots);
        let tls = ClientConnection::new(Arc::new(config.with_no_client_auth()), "127.0.0.1".try_into().unwrap());

        let mut plain = Raw::connect(rig.address());
        assert_eq!(plain.opening(TLS_REQUEST, b"").byte(), Some(b'S'));
        let mut raw = Raw::over(StreamOwned::new(tls.unwrap(), plain.stream)).logged_in();
        let text = "x".repeat(300_000);
        assert!(raw.query(&format!("SELECT '{text}'"))[1] == format!("D {text}"));
        let own = "SELECT ssl AND client_addr = inet_server_addr() AND client_port = inet_client_port()
            FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE pid = pg_backend_pid()";
        assert_eq!(raw.query(own)[1], "D t");
        raw.send(b'X', b"");
        assert_eq!(std::io::read_to_string(raw.stream).unwrap(), "");
    }
}

#[test]
fn the_shell_checks_the_certificate_when_it_has_roots() {
    let (rig, folder, certificate) = start();
    let (stranger, _) = certificate::write(folder.path(), 2);
    let connects = |rig: &Rig, query: &str| {
        Remote::connect(&format!("postgresql://weir:{PASSWORD}@{}?{query}", rig.address()).parse().unwrap()).is_ok()
    };
    assert!(connects(&rig, "sslmode=disable"));
    assert!(connects(&rig, "sslmode=require"));
    assert!(connects(&rig, &format!("sslmode=verify-full&sslrootcert={}", certificate.display())));
    assert!(!connects(&rig, &format!("sslmode=verify-full&sslrootcert={}", stranger.display())));
    assert!(!connects(&rig, "sslmode=verify-full"));

    let plain = Rig::start();
    assert!(connects(&plain, "sslmode=prefer"));
    assert!(!connects(&plain, "sslmode=require"));
}

#[test]
fn plain_bytes_after_the_request_are_refused() {
    let (rig, _folder, _) = start();
    let together = [&8i32.to_be_bytes()[..], &TLS_REQUEST.to_be_bytes(), b"early"].concat();
    assert_eq!(Raw::connect(rig.address()).bytes(&together).until_closed(), ["E FATAL 08P01"]);
}

#[test]
fn files_that_do_not_fit_are_named() {
    let folder = TempDir::new().unwrap();
    let ((certificate, key), (_, other_key)) =
        (certificate::write(folder.path(), 1), certificate::write(folder.path(), 2));
    for (certificate, key, wanted) in [
        (&certificate, &other_key, "1.crt do not fit"),
        (&key, &key, "1.key holds no certificate"),
        (&certificate, &certificate, "1.crt holds no unencrypted private key"),
        (&folder.path().join("missing"), &key, "could not read"),
    ] {
        let error = Tls::load(certificate, key).err().unwrap();
        assert!(error.message.contains(wanted), "{error}");
    }
}

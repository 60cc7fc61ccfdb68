//! HTTPS.

use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::json;
use weir_database::Options;
use weir_server::{ServerOptions, Tls};

use crate::certificate;
use crate::client::Client;
use crate::rig::{LENIENT, PASSWORD, Rig};

#[test]
fn with_a_certificate_it_speaks_only_https() {
    let folder = tempfile::tempdir().unwrap();
    let (certificate, key) = certificate::write(folder.path(), 1);
    let options = ServerOptions { tls: Some(Tls::load(&certificate, &key).unwrap()), ..ServerOptions::default() };
    let rig = Rig::with(Options::default(), options, LENIENT);
    assert!(rig.server.url().starts_with("https://"));
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(&certificate).unwrap()).unwrap();
    #[expect(deprecated, reason = "it is the one provider that is built")]
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
    let tls = ClientConnection::new(Arc::new(config.with_no_client_auth()), "127.0.0.1".try_into().unwrap()).unwrap();
    let mut client = Client::over(StreamOwned::new(tls, rig.socket()), rig.server.address()).basic("weir", PASSWORD);

    let long = format!("[\"{}\"]", "x".repeat(600_000));
    assert!(client.rows("SELECT $1", &long) == format!("[{long}]"));
    // The server's wait for the next request wakes meanwhile, and must not upset the encryption.
    rig.await_line("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'http'", "0");
    assert_eq!(client.rows("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", "[]"), "[[true]]");
    let login = client.post("/v1/session", json!({"role": "weir", "password": PASSWORD}).to_string());
    assert!(login.header("set-cookie").unwrap().ends_with("; Secure"));
    let mut client = client.with("Origin", &format!("http://{}", rig.server.address()));
    client.sql("").fails(403, "42501");
    let mut client = client.with("Origin", "");
    client.begin("POST", "/v1/call/pg_sleep", b"[1000]");
    rig.await_line("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'http' AND state = 'active'", "1");
    drop(client);
    rig.await_active(0);

    let mut plain = rig.anonymous();
    assert_eq!(plain.get("/healthz").fails(400, "08P01")["message"], "this port speaks only HTTPS");
    assert!(plain.is_closed());
}

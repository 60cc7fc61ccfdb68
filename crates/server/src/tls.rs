//! The server's certificate and key.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use weir_types::{Error, Result, error};

/// A certificate chain and its key, for TLS 1.2 and 1.3.
#[derive(Clone)]
pub struct Tls(Arc<ServerConfig>);

impl Tls {
    /// Reads two PEM files: the certificate, followed by any that lead to its root, and the unencrypted key.
    pub fn load(certificate: &Path, key: &Path) -> Result<Tls> {
        let chain = read_certificates(certificate)?;
        let key = PrivateKeyDer::from_pem_slice(&read(key)?)
            .map_err(|_| error!(CONFIG_FILE_ERROR, "{} holds no unencrypted private key in PEM form", key.display()))?;
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|cause| error!(CONFIG_FILE_ERROR, "the key and {} do not fit: {cause}", certificate.display()))?;
        Ok(Tls(Arc::new(config)))
    }

    /// The handshake takes place within the first read.
    pub fn wrap<S: Read + Write>(&self, socket: S) -> Result<impl Read + Write + use<S>> {
        let connection = ServerConnection::new(self.0.clone()).map_err(|cause| Error::internal(cause.to_string()))?;
        Ok(Encrypted(StreamOwned::new(connection, socket)))
    }
}

/// Tells the client when it is dropped. Without that, libpq takes a cancel request to have failed.
struct Encrypted<S: Read + Write>(StreamOwned<ServerConnection, S>);

impl<S: Read + Write> Read for Encrypted<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl<S: Read + Write> Write for Encrypted<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<S: Read + Write> Drop for Encrypted<S> {
    fn drop(&mut self) {
        self.0.conn.send_close_notify();
        // The client may have gone already.
        let _ = self.0.conn.write_tls(&mut self.0.sock);
    }
}

/// Named outright, since rustls picks none by itself in a program that also links its other provider.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the provider that SCRAM already needs")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub(crate) fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(path)?).collect();
    let found = found.ok().filter(|certificates| !certificates.is_empty());
    found.ok_or_else(|| error!(CONFIG_FILE_ERROR, "{} holds no certificate in PEM form", path.display()))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| error!(CONFIG_FILE_ERROR, "could not read {}: {cause}", path.display()))
}

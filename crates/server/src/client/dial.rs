//! Opens the socket to a server, with TLS as the URL asks.

use std::io;
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme, StreamOwned};
use weir_types::{Error, Result, error};

use super::url::{Encryption, Url};
use crate::tls::{provider, read_certificates};
use crate::wire::{LOGIN_LIMIT, TLS_REQUEST, Wire};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn dial(url: &Url) -> Result<Wire> {
    let failed =
        |cause: io::Error| error!(CONNECTION_FAILURE, "could not connect to {}:{}: {cause}", url.host, url.port);
    let mut stream = connect(url).map_err(failed)?;
    let mut plain = Wire::new(stream.try_clone().map_err(failed)?, LOGIN_LIMIT);
    if url.encryption == Encryption::Disable {
        return Ok(plain);
    }
    plain.message_without_kind().int32(TLS_REQUEST);
    plain.flush()?;
    match plain.read_byte()? {
        b'S' => {
            let mut tls = start_tls(url)?;
            tls.complete_io(&mut stream).map_err(failed)?;
            Ok(Wire::new(StreamOwned::new(tls, stream), LOGIN_LIMIT))
        }
        b'N' if url.encryption == Encryption::Prefer => Ok(plain),
        b'N' => Err(failed(io::Error::other("the server does not offer TLS, and sslmode requires it"))),
        b'E' => Err(failed(io::Error::other("the server takes no more connections"))),
        _ => Err(failed(io::Error::other("what listens there does not speak PostgreSQL's protocol"))),
    }
}

fn connect(url: &Url) -> io::Result<TcpStream> {
    let mut last = io::Error::other("the host has no address");
    for address in (url.host.as_str(), url.port).to_socket_addrs()? {
        match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT) {
            Ok(stream) => return stream.set_nodelay(true).map(|()| stream),
            Err(cause) => last = cause,
        }
    }
    Err(last)
}

fn start_tls(url: &Url) -> Result<ClientConnection> {
    let provider = provider();
    let unverified = Arc::new(AnyCertificate(provider.signature_verification_algorithms));
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(unusable)?;
    let builder = match &url.root_certificates {
        Some(path) => {
            let mut roots = RootCertStore::empty();
            read_certificates(path)?.into_iter().try_for_each(|root| roots.add(root)).map_err(unusable)?;
            builder.with_root_certificates(roots)
        }
        None if url.encryption == Encryption::VerifyFull => return Err(unusable("verify-full needs sslrootcert")),
        None => builder.dangerous().with_custom_certificate_verifier(unverified),
    };
    let host = ServerName::try_from(url.host.clone()).map_err(unusable)?;
    ClientConnection::new(Arc::new(builder.with_no_client_auth()), host).map_err(unusable)
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    error!(CONNECTION_FAILURE, "could not start TLS: {cause}")
}

/// Encrypts without asking who the server is, as libpq's `prefer` and `require` do when they are given no roots.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

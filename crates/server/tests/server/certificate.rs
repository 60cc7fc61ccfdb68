//! Makes a self-signed certificate for 127.0.0.1, so that no private key has to be kept with the sources.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::signature::{Ed25519KeyPair, KeyPair};

const SEQUENCE: u8 = 0x30;
const OID: u8 = 0x06;
const BITS: u8 = 0x03;
const OCTETS: u8 = 0x04;

/// Writes the certificate and its key, and gives their paths. Each seed is another key.
pub fn write(folder: &Path, seed: u8) -> (PathBuf, PathBuf) {
    let pair = Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap();
    let ed25519 = der(SEQUENCE, &[&der(OID, &[&[43, 101, 112]])]);
    let common_name = der(SEQUENCE, &[&der(OID, &[&[85, 4, 3]]), &der(0x0C, &[b"test"])]);
    let name = der(SEQUENCE, &[&der(0x31, &[&common_name])]);
    let validity = der(SEQUENCE, &[&der(0x17, &[b"000101000000Z"]), &der(0x18, &[b"99991231235959Z"])]);
    let public_key = der(SEQUENCE, &[&ed25519, &der(BITS, &[&[0], pair.public_key().as_ref()])]);
    let addresses = der(SEQUENCE, &[&der(0x87, &[&[127, 0, 0, 1]])]);
    let alternative_names = der(SEQUENCE, &[&der(OID, &[&[85, 29, 17]]), &der(OCTETS, &[&addresses])]);
    let extensions = der(0xA3, &[&der(SEQUENCE, &[&alternative_names])]);
    let version_3_serial_1 = [0xA0, 3, 2, 1, 2, 2, 1, 1];
    let signed = der(SEQUENCE, &[&version_3_serial_1, &ed25519, &name, &validity, &name, &public_key, &extensions]);
    let certificate = der(SEQUENCE, &[&signed, &ed25519, &der(BITS, &[&[0], pair.sign(&signed).as_ref()])]);
    let key = der(SEQUENCE, &[&[2, 1, 0], &ed25519, &der(OCTETS, &[&der(OCTETS, &[&[seed; 32]])])]);

    let save = |extension: &str, label: &str, bytes: &[u8]| {
        let path = folder.join(format!("{seed}.{extension}"));
        let pem = format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", STANDARD.encode(bytes));
        std::fs::write(&path, pem).unwrap();
        path
    };
    (save("crt", "CERTIFICATE", &certificate), save("key", "PRIVATE KEY", &key))
}

fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    let head = match u16::try_from(body.len()).unwrap().to_be_bytes() {
        [0, short @ ..128] => vec![tag, short],
        [0, low] => vec![tag, 0x81, low],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [head, body].concat()
}

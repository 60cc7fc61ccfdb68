//! SCRAM-SHA-256 (RFC 5802 and 7677), both sides, without channel binding.
//!
//! The server has a [`Verifier`] of the password, with its salt. One exchange:
//!
//! ```text
//! client  n,,n=,r=CN                  a nonce
//! server  r=CNSN,s=SALT,i=4096        the nonce, made longer; how to stretch the password
//! client  c=biws,r=CNSN,p=PROOF       PROOF = client key XOR HMAC(stored key, the messages so far)
//! server  v=SIGNATURE                 HMAC(server key, the same messages)
//! ```
//!
//! The server undoes the XOR, hashes the result and compares it with the stored key.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::rand::{SecureRandom, SystemRandom};
use weir_database::Verifier;
use weir_types::{Error, Result, error};

pub(crate) const MECHANISM: &str = Verifier::MECHANISM;

/// A password of 144 random bits, in characters that need no quoting in a URL or a shell.
pub fn generate_password() -> Result<String> {
    Ok(random::<18>()?.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// The server's side, between its two messages.
pub(crate) struct Challenge {
    pub(crate) message: String,
    verifier: Verifier,
    greeting: String,
    /// How the client's second message must start: its own header, and the whole nonce.
    echo: String,
}

impl Challenge {
    pub(crate) fn new(verifier: Verifier, client_first: &str) -> Result<Challenge> {
        // `y` comes from a client that could bind to the TLS channel, and saw that this server does not offer to.
        let Some((header @ ("n,," | "y,,"), greeting)) = client_first.split_at_checked(3) else {
            return Err(malformed().with_detail("Channel binding and authorization identities are not supported."));
        };
        let mut attributes = greeting.split(',');
        attribute(&mut attributes, "n=")?;
        let client_nonce = attribute(&mut attributes, "r=")?;
        if client_nonce.is_empty() || !client_nonce.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(malformed());
        }
        let nonce = format!("{client_nonce}{}", nonce()?);
        let (salt, iterations) = verifier.recipe();
        Ok(Challenge {
            message: format!("r={nonce},s={},i={iterations}", STANDARD.encode(salt)),
            verifier,
            greeting: greeting.to_owned(),
            echo: format!("c={},r={nonce}", STANDARD.encode(header)),
        })
    }

    /// The server's last message, or `None` if the password is wrong.
    pub(crate) fn judge(&self, client_final: &str) -> Result<Option<String>> {
        let (answer, proof) = client_final.rsplit_once(",p=").ok_or_else(malformed)?;
        let proof = STANDARD.decode(proof).ok().and_then(|bytes| bytes.try_into().ok()).ok_or_else(malformed)?;
        if !answer.strip_prefix(&self.echo).is_some_and(|rest| rest.is_empty() || rest.starts_with(',')) {
            return Err(malformed().with_detail("The nonce or the header does not match."));
        }
        let transcript = format!("{},{},{answer}", self.greeting, self.message);
        let proven = self.verifier.accepts(&self.verifier.mask(proof, &transcript));
        Ok(proven.then(|| last_message(&self.verifier, &transcript)))
    }
}

/// The client's side.
pub(crate) struct Claim {
    nonce: String,
}

impl Claim {
    pub(crate) fn new() -> Result<Claim> {
        Ok(Claim { nonce: nonce()? })
    }

    /// The name is empty, since the start-up message has given it.
    pub(crate) fn first_message(&self) -> String {
        format!("n,,n=,r={}", self.nonce)
    }

    /// The client's second message, and the reply by which the server proves that it knows the password too.
    pub(crate) fn answer(&self, challenge: &str, password: &str) -> Result<(String, String)> {
        let mut attributes = challenge.split(',');
        let nonce = attribute(&mut attributes, "r=")?;
        let salt = STANDARD.decode(attribute(&mut attributes, "s=")?).map_err(|_| malformed())?;
        let iterations = attribute(&mut attributes, "i=")?.parse().map_err(|_| malformed())?;
        if !nonce.starts_with(&self.nonce) {
            return Err(malformed());
        }
        let (verifier, client_key) = Verifier::derive(password, salt, iterations);
        let answer = format!("c={},r={nonce}", STANDARD.encode("n,,"));
        let transcript = format!("n=,r={},{challenge},{answer}", self.nonce);
        let proof = STANDARD.encode(verifier.mask(client_key, &transcript));
        Ok((format!("{answer},p={proof}"), last_message(&verifier, &transcript)))
    }
}

/// Bytes from the operating system's generator.
pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::internal("could not generate random bytes"))?;
    Ok(bytes)
}

fn nonce() -> Result<String> {
    Ok(STANDARD.encode(random::<18>()?))
}

fn attribute<'a>(attributes: &mut impl Iterator<Item = &'a str>, name: &str) -> Result<&'a str> {
    attributes.next().and_then(|attribute| attribute.strip_prefix(name)).ok_or_else(malformed)
}

fn last_message(verifier: &Verifier, transcript: &str) -> String {
    format!("v={}", STANDARD.encode(verifier.signature(transcript)))
}

fn malformed() -> Error {
    error!(PROTOCOL_VIOLATION, "malformed SCRAM message")
}

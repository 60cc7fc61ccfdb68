//! SCRAM-SHA-256 (RFC 5802 and 7677), both sides, without channel binding.
//!
//! The password is stretched with a salt into a client key and a server key. The server stores the server key and the
//! *hash* of the client key, so what it stores is not enough to log in. One exchange:
//!
//! ```text
//! client  n,,n=,r=CN                  a nonce
//! server  r=CNSN,s=SALT,i=4096        the nonce, made longer; how to stretch the password
//! client  c=biws,r=CNSN,p=PROOF       PROOF = client key XOR HMAC(stored key, the messages so far)
//! server  v=SIGNATURE                 HMAC(server key, the same messages)
//! ```
//!
//! The server undoes the XOR, hashes the result and compares it with the stored key.

use std::fmt;
use std::num::NonZeroU32;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::rand::{SecureRandom, SystemRandom};
use ring::{digest, hmac, pbkdf2};
use weir_types::{Error, Result, error};

pub(crate) const MECHANISM: &str = "SCRAM-SHA-256";
/// PostgreSQL's default, which clients that open many connections are used to.
const ITERATIONS: NonZeroU32 = NonZeroU32::new(4096).unwrap();
const SALT_BYTES: usize = 16;

type Key = [u8; 32];

/// What a server keeps of a password. Its text is that of PostgreSQL's `rolpassword`.
pub struct Verifier {
    iterations: NonZeroU32,
    salt: Vec<u8>,
    stored_key: Key,
    server_key: Key,
}

/// A password of 144 random bits, in characters that need no quoting in a URL or a shell.
pub fn generate_password() -> Result<String> {
    Ok(random::<18>()?.iter().map(|byte| format!("{byte:02x}")).collect())
}

impl Verifier {
    pub fn new(password: &str) -> Result<Verifier> {
        Ok(Verifier::derive(password, random::<SALT_BYTES>()?.to_vec(), ITERATIONS).0)
    }

    pub fn parse(text: &str) -> Option<Verifier> {
        let (recipe, keys) = text.strip_prefix(MECHANISM)?.strip_prefix('$')?.split_once('$')?;
        let ((iterations, salt), (stored_key, server_key)) = (recipe.split_once(':')?, keys.split_once(':')?);
        Some(Verifier {
            iterations: iterations.parse().ok()?,
            salt: STANDARD.decode(salt).ok()?,
            stored_key: decode_key(stored_key)?,
            server_key: decode_key(server_key)?,
        })
    }

    pub fn matches(&self, password: &str) -> bool {
        same(&Verifier::derive(password, self.salt.clone(), self.iterations).0.stored_key, &self.stored_key)
    }

    /// Stands in for a user who does not exist. No password fits it, and its salt is the same at each attempt, as a
    /// real one is, so the exchange does not tell which users exist.
    pub(crate) fn decoy(user: &str, secret: &[u8]) -> Verifier {
        let salt = sign(secret, user.as_bytes())[..SALT_BYTES].to_vec();
        Verifier { iterations: ITERATIONS, salt, stored_key: Key::default(), server_key: Key::default() }
    }

    /// The verifier and the client key.
    fn derive(password: &str, salt: Vec<u8>, iterations: NonZeroU32) -> (Verifier, Key) {
        // As in PostgreSQL, a password that SASLprep refuses is used as it is.
        let password = stringprep::saslprep(password).unwrap_or(password.into());
        let mut salted = Key::default();
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, iterations, &salt, password.as_bytes(), &mut salted);
        let client_key = sign(&salted, b"Client Key");
        let (stored_key, server_key) = (hash(&client_key), sign(&salted, b"Server Key"));
        (Verifier { iterations, salt, stored_key, server_key }, client_key)
    }

    /// Turns a client key into a proof, and a proof back into the key.
    fn mask(&self, key: Key, transcript: &str) -> Key {
        let signature = sign(&self.stored_key, transcript.as_bytes());
        std::array::from_fn(|index| key[index] ^ signature[index])
    }

    fn last_message(&self, transcript: &str) -> String {
        format!("v={}", STANDARD.encode(sign(&self.server_key, transcript.as_bytes())))
    }
}

impl fmt::Display for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [salt, stored_key, server_key] =
            [&self.salt[..], &self.stored_key, &self.server_key].map(|bytes| STANDARD.encode(bytes));
        write!(f, "{MECHANISM}${}:{salt}${stored_key}:{server_key}", self.iterations)
    }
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
        Ok(Challenge {
            message: format!("r={nonce},s={},i={}", STANDARD.encode(&verifier.salt), verifier.iterations),
            verifier,
            greeting: greeting.to_owned(),
            echo: format!("c={},r={nonce}", STANDARD.encode(header)),
        })
    }

    /// The server's last message, or `None` if the password is wrong.
    pub(crate) fn judge(&self, client_final: &str) -> Result<Option<String>> {
        let (answer, proof) = client_final.rsplit_once(",p=").ok_or_else(malformed)?;
        let proof = decode_key(proof).ok_or_else(malformed)?;
        if !answer.strip_prefix(&self.echo).is_some_and(|rest| rest.is_empty() || rest.starts_with(',')) {
            return Err(malformed().with_detail("The nonce or the header does not match."));
        }
        let transcript = format!("{},{},{answer}", self.greeting, self.message);
        let proven = same(&hash(&self.verifier.mask(proof, &transcript)), &self.verifier.stored_key);
        Ok(proven.then(|| self.verifier.last_message(&transcript)))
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
        Ok((format!("{answer},p={proof}"), verifier.last_message(&transcript)))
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

fn decode_key(text: &str) -> Option<Key> {
    STANDARD.decode(text).ok()?.try_into().ok()
}

fn sign(key: &[u8], data: &[u8]) -> Key {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), data);
    std::array::from_fn(|index| tag.as_ref()[index])
}

fn hash(data: &[u8]) -> Key {
    let digest = digest::digest(&digest::SHA256, data);
    std::array::from_fn(|index| digest.as_ref()[index])
}

/// Takes as long wherever the keys differ.
fn same(left: &Key, right: &Key) -> bool {
    left.iter().zip(right).fold(0, |difference, (left, right)| std::hint::black_box(difference | (left ^ right))) == 0
}

fn malformed() -> Error {
    error!(PROTOCOL_VIOLATION, "malformed SCRAM message")
}

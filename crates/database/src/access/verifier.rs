//! What is kept of a password: SCRAM-SHA-256's verifier (RFC 5802 and 7677).
//!
//! The password is stretched with a salt into a client key and a server key. The verifier has the server key and the
//! *hash* of the client key, so it is not enough to log in with.

use std::fmt;
use std::num::NonZeroU32;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::rand::{SecureRandom, SystemRandom};
use ring::{digest, hmac, pbkdf2};
use weir_types::{Error, Result};

/// PostgreSQL's default, which clients that open many connections are used to.
const ITERATIONS: NonZeroU32 = NonZeroU32::new(4096).unwrap();
const SALT_BYTES: usize = 16;

type Key = [u8; 32];

/// Its text is that of PostgreSQL's `rolpassword`.
pub struct Verifier {
    iterations: NonZeroU32,
    salt: Vec<u8>,
    stored_key: Key,
    server_key: Key,
}

impl Verifier {
    pub const MECHANISM: &str = "SCRAM-SHA-256";

    pub fn new(password: &str) -> Result<Verifier> {
        let mut salt = vec![0; SALT_BYTES];
        SystemRandom::new().fill(&mut salt).map_err(|_| Error::internal("could not generate a salt"))?;
        Ok(Verifier::derive(password, salt, ITERATIONS).0)
    }

    pub fn parse(text: &str) -> Option<Verifier> {
        let (recipe, keys) = text.strip_prefix(Verifier::MECHANISM)?.strip_prefix('$')?.split_once('$')?;
        let ((iterations, salt), (stored_key, server_key)) = (recipe.split_once(':')?, keys.split_once(':')?);
        let key = |text| STANDARD.decode(text).ok()?.try_into().ok();
        Some(Verifier {
            iterations: iterations.parse().ok()?,
            salt: STANDARD.decode(salt).ok()?,
            stored_key: key(stored_key)?,
            server_key: key(server_key)?,
        })
    }

    /// Stands in for a user who does not exist. No password fits it, and its salt is the same at each attempt, as a
    /// real one is, so the exchange does not tell which users exist.
    pub fn decoy(user: &str, secret: &[u8]) -> Verifier {
        let salt = sign(secret, user.as_bytes())[..SALT_BYTES].to_vec();
        Verifier { iterations: ITERATIONS, salt, stored_key: Key::default(), server_key: Key::default() }
    }

    /// The verifier and the client key.
    pub fn derive(password: &str, salt: Vec<u8>, iterations: NonZeroU32) -> (Verifier, Key) {
        // As in PostgreSQL, a password that SASLprep refuses is used as it is.
        let password = stringprep::saslprep(password).unwrap_or(password.into());
        let mut salted = Key::default();
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, iterations, &salt, password.as_bytes(), &mut salted);
        let client_key = sign(&salted, b"Client Key");
        let (stored_key, server_key) = (hash(&client_key), sign(&salted, b"Server Key"));
        (Verifier { iterations, salt, stored_key, server_key }, client_key)
    }

    pub fn matches(&self, password: &str) -> bool {
        self.accepts(&Verifier::derive(password, self.salt.clone(), self.iterations).1)
    }

    /// Takes as long wherever the keys differ.
    pub fn accepts(&self, client_key: &Key) -> bool {
        let pairs = hash(client_key).into_iter().zip(self.stored_key);
        pairs.fold(0, |difference, (left, right)| std::hint::black_box(difference | (left ^ right))) == 0
    }

    /// How a client is to stretch its password: the salt and the iterations.
    pub fn recipe(&self) -> (&[u8], NonZeroU32) {
        (&self.salt, self.iterations)
    }

    /// Turns a client key into a proof, and a proof back into the key.
    pub fn mask(&self, key: Key, transcript: &str) -> Key {
        let signature = sign(&self.stored_key, transcript.as_bytes());
        std::array::from_fn(|index| key[index] ^ signature[index])
    }

    /// That by which a server proves that it has the verifier.
    pub fn signature(&self, transcript: &str) -> Key {
        sign(&self.server_key, transcript.as_bytes())
    }
}

impl fmt::Display for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [salt, stored_key, server_key] =
            [&self.salt[..], &self.stored_key, &self.server_key].map(|bytes| STANDARD.encode(bytes));
        write!(f, "{}${}:{salt}${stored_key}:{server_key}", Verifier::MECHANISM, self.iterations)
    }
}

fn sign(key: &[u8], data: &[u8]) -> Key {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), data);
    std::array::from_fn(|index| tag.as_ref()[index])
}

fn hash(data: &[u8]) -> Key {
    let digest = digest::digest(&digest::SHA256, data);
    std::array::from_fn(|index| digest.as_ref()[index])
}

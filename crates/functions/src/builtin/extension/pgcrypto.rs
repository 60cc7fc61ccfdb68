//! `pgcrypto`: digests, message authentication, random bytes and password hashes. It has no ciphers here.

use md5::Md5;
use ring::digest;
use sha2::Sha224;
use weir_types::{Error, Result, Value, error};

use super::bcrypt;
use crate::builtin::uuid::fill_random;
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("digest(data text|bytea, type text) -> bytea", |a, _| {
        Ok(Value::Bytea(Algorithm::named(a.text(1)?)?.digest(bytes(a, 0)?).into()))
    })
    .about("The digest by md5, sha1, sha224, sha256, sha384 or sha512.")
    .example("digest('abc', 'sha1')", "\\xa9993e364706816aba3e25717850c26c9cd0d89d"),
    scalar("hmac(data text|bytea, key same, type text) -> bytea", hmac)
        .about("A digest that only a holder of the key can make.")
        .example("hmac('what do ya want for nothing?', 'Jefe', 'md5')", "\\x750c783e6ab0b503eaa86e310a5db738"),
    scalar("gen_random_bytes(count int4) -> bytea", |a, _| match a.int(0)? {
        count @ 1..=1024 => {
            let mut bytes = vec![0; count as usize];
            fill_random(&mut bytes).map(|()| Value::Bytea(bytes.into()))
        }
        _ => Err(error!(EXTERNAL_ROUTINE_INVOCATION_EXCEPTION, "Length not in range")),
    })
    .volatile()
    .about("Up to 1,024 bytes from the operating system's generator.")
    .example("length(gen_random_bytes(16))", "16"),
    scalar("gen_salt(type text, cost int4 = 0) -> text", salt)
        .volatile()
        .about("A random salt for crypt, of the type bf. Each step of the cost, from 4 to 31, doubles the work.")
        .example("left(gen_salt('bf', 8), 7)", "$2a$08$"),
    scalar("crypt(password text, salt text) -> text", |a, call| {
        bcrypt::hash(a.text(0)?, a.text(1)?, call.context.interrupt()).map(Value::from)
    })
    .about("The bcrypt hash of a password. With that hash as the salt, the right password gives it again.")
    .example(
        "crypt('U*U', '$2a$05$CCCCCCCCCCCCCCCCCCCCC.')",
        "$2a$05$CCCCCCCCCCCCCCCCCCCCC.E5YPO9kmyuRGyh0XouQYb4YMJKvyOeW",
    ),
];

#[derive(Clone, Copy)]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

impl Algorithm {
    pub fn digest(self, bytes: &[u8]) -> Vec<u8> {
        let algorithm = match self {
            Algorithm::Md5 => return <Md5 as md5::Digest>::digest(bytes).to_vec(),
            Algorithm::Sha224 => return <Sha224 as sha2::Digest>::digest(bytes).to_vec(),
            Algorithm::Sha1 => &digest::SHA1_FOR_LEGACY_USE_ONLY,
            Algorithm::Sha256 => &digest::SHA256,
            Algorithm::Sha384 => &digest::SHA384,
            Algorithm::Sha512 => &digest::SHA512,
        };
        digest::digest(algorithm, bytes).as_ref().to_vec()
    }

    fn named(name: &str) -> Result<Algorithm> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "md5" => Algorithm::Md5,
            "sha1" | "sha-1" => Algorithm::Sha1,
            "sha224" | "sha-224" => Algorithm::Sha224,
            "sha256" | "sha-256" => Algorithm::Sha256,
            "sha384" | "sha-384" => Algorithm::Sha384,
            "sha512" | "sha-512" => Algorithm::Sha512,
            _ => return Err(error!(INVALID_PARAMETER_VALUE, "Cannot use \"{name}\": No such hash algorithm")),
        })
    }
}

fn bytes(a: &[Value], index: usize) -> Result<&[u8]> {
    a.value(index)?.as_str().map_or_else(|| a.bytes(index), |text| Ok(text.as_bytes()))
}

/// RFC 2104.
fn hmac(a: &[Value], _: &Call) -> Result<Value> {
    let (algorithm, key) = (Algorithm::named(a.text(2)?)?, bytes(a, 1)?);
    let block = if matches!(algorithm, Algorithm::Sha384 | Algorithm::Sha512) { 128 } else { 64 };
    let mut key = if key.len() > block { algorithm.digest(key) } else { key.to_vec() };
    key.resize(block, 0);
    let keyed = |pad: u8, data: &[u8]| {
        algorithm.digest(&Vec::from_iter(key.iter().map(|byte| byte ^ pad).chain(data.iter().copied())))
    };
    Ok(Value::Bytea(keyed(0x5c, &keyed(0x36, bytes(a, 0)?)).into()))
}

fn salt(a: &[Value], _: &Call) -> Result<Value> {
    match (a.text(0)?.to_ascii_lowercase().as_str(), a.int(1)?) {
        ("bf", 0) => bcrypt::salt(bcrypt::USUAL_COST),
        ("bf", cost @ 4..=31) => bcrypt::salt(cost as u32),
        ("bf", _) => Err(error!(INVALID_PARAMETER_VALUE, "gen_salt: Incorrect number of rounds")),
        (old @ ("md5" | "des" | "xdes"), _) => {
            Err(Error::unsupported(format_args!("the salt type \"{old}\"")).with_hint("Use \"bf\"."))
        }
        _ => Err(error!(INVALID_PARAMETER_VALUE, "gen_salt: Unknown salt algorithm")),
    }
    .map(Value::from)
}

//! Files that are encrypted with an empty user's password, which every viewer opens unasked.
//!
//! The key comes from that password and the file's own entries, by the revision of the standard handler: 2 to 4 use MD5
//! with RC4 or AES-128, and 5 and 6 use SHA-2 with AES-256.

use std::rc::Rc;

use aes::cipher::block_padding::NoPadding;
use aes::cipher::{BlockDecryptMut, BlockEncryptMut, KeyIvInit};
use aes::{Aes128, Aes256};
use md5::{Digest, Md5};
use sha2::{Digest as _, Sha256, Sha384, Sha512};
use weir_types::{Error, Result};

use super::file::File;
use super::syntax::{Dictionary, Object};
use crate::meter::Meter;

/// What the standard fills a short password up with.
const PADDING: [u8; 32] = [
    0x28, 0xbf, 0x4e, 0x5e, 0x4e, 0x75, 0x8a, 0x41, 0x64, 0x00, 0x4e, 0x56, 0xff, 0xfa, 0x01, 0x08, 0x2e, 0x2e, 0x00,
    0xb6, 0xd0, 0x68, 0x3e, 0x80, 0x2f, 0x0c, 0xa9, 0xfe, 0x64, 0x53, 0x69, 0x7a,
];
const BLOCK: usize = 16;
/// About what it costs to set a key up, as work.
const KEY_WORK: usize = 1024;

pub(super) struct Crypt {
    key: Vec<u8>,
    streams: Cipher,
    strings: Cipher,
}

#[derive(Clone, Copy, PartialEq)]
enum Cipher {
    None,
    Rc4,
    Aes,
}

impl Crypt {
    pub fn new(file: &File<'_>, encryption: &Object) -> Result<Crypt> {
        let get = |key| file.get(encryption, key);
        let (version, revision) = (get("V")?.count().unwrap_or(0), get("R")?.count().unwrap_or(0));
        let cipher = |key| -> Result<Cipher> {
            Ok(match file.get(&file.get(&get("CF")?, get(key)?.name())?, "CFM")?.name() {
                _ if version < 4 => Cipher::Rc4,
                b"V2" => Cipher::Rc4,
                b"AESV2" | b"AESV3" => Cipher::Aes,
                _ => Cipher::None,
            })
        };
        let key = match revision {
            _ if get("Filter")?.name() != b"Standard" => None,
            2..=4 => {
                let bits = [40, 40, get("Length")?.count().unwrap_or(40), 128, 128][version.min(4)];
                let rights = (get("P")?.number().unwrap_or(0.0) as i64 as u32).to_le_bytes();
                let id = file.resolve(file.get(&file.trailer, "ID")?.items().first().unwrap_or(&Object::Null))?;
                let is_plain = revision == 4 && matches!(get("EncryptMetadata")?, Object::Bool(false));
                let owner = get("O")?;
                let owner = owner.bytes().get(..32).unwrap_or_default();
                let seed = [&PADDING[..], owner, &rights, id.bytes(), if is_plain { &[0xff; 4] } else { &[] }].concat();
                old_key(&seed, (bits / 8).clamp(5, 16), revision, id.bytes(), get("U")?.bytes())
            }
            5 | 6 => new_key(revision, get("U")?.bytes(), get("UE")?.bytes()),
            _ => None,
        };
        Ok(Crypt { key: key.ok_or_else(locked)?, streams: cipher("StmF")?, strings: cipher("StrF")? })
    }

    pub fn decrypt_stream(&self, id: (u32, u16), bytes: &mut Vec<u8>, meter: &Meter<'_>) -> Result<()> {
        meter.spend(KEY_WORK + bytes.len()).map(|()| self.decrypt(self.streams, id, bytes))
    }

    pub fn decrypt_strings(&self, id: (u32, u16), object: &Object, meter: &Meter<'_>) -> Result<Object> {
        let inner = |object: &Object| self.decrypt_strings(id, object, meter);
        Ok(match object {
            Object::String(bytes) => {
                let mut bytes = meter.spend(KEY_WORK).map(|()| bytes.to_vec())?;
                self.decrypt(self.strings, id, &mut bytes);
                Object::String(bytes.into())
            }
            Object::Array(items) => Object::Array(items.iter().map(inner).collect::<Result<_>>()?),
            Object::Dictionary(own) => {
                let entries = own.entries.iter().map(|(key, value)| Ok((key.clone(), inner(value)?)));
                Object::Dictionary(Rc::new(Dictionary { entries: entries.collect::<Result<_>>()?, stream: own.stream }))
            }
            _ => object.clone(),
        })
    }

    fn decrypt(&self, cipher: Cipher, (number, generation): (u32, u16), bytes: &mut Vec<u8>) {
        let salt: &[u8] = if cipher == Cipher::Aes { b"sAlT" } else { b"" };
        let own = Md5::digest([&self.key, &number.to_le_bytes()[..3], &generation.to_le_bytes(), salt].concat());
        let key = if self.key.len() == 32 { &self.key[..] } else { &own[..(self.key.len() + 5).min(16)] };
        match cipher {
            Cipher::None => {}
            Cipher::Rc4 => rc4(key, bytes),
            Cipher::Aes if bytes.len() < 2 * BLOCK => bytes.clear(),
            Cipher::Aes => {
                bytes.truncate(bytes.len() / BLOCK * BLOCK);
                let (start, rest) = bytes.split_at_mut(BLOCK);
                decrypt_aes(key, start, rest);
                let padding = bytes.last().map(|last| usize::from(*last)).filter(|len| *len <= BLOCK);
                bytes.truncate(bytes.len() - padding.unwrap_or(0));
                bytes.drain(..BLOCK);
            }
        }
    }
}

fn locked() -> Error {
    crate::encrypted("PDF file")
}

/// `None` unless the key gives the `check` that the file has.
fn old_key(seed: &[u8], len: usize, revision: usize, id: &[u8], check: &[u8]) -> Option<Vec<u8>> {
    let rounds = if revision == 2 { 0 } else { 50 };
    let key = (0..rounds).fold(Md5::digest(seed), |hash, _| Md5::digest(&hash[..len]))[..len].to_vec();
    let mut expected = if revision == 2 { PADDING.to_vec() } else { Md5::digest([&PADDING, id].concat()).to_vec() };
    for round in 0..if revision == 2 { 1 } else { 20 } {
        rc4(&Vec::from_iter(key.iter().map(|byte| byte ^ round)), &mut expected);
    }
    check.starts_with(&expected).then_some(key)
}

/// `check` is a hash and two salts: one for itself, and one for the key that unwraps the file's.
fn new_key(revision: usize, check: &[u8], wrapped: &[u8]) -> Option<Vec<u8>> {
    let hash = |salt: &[u8]| if revision == 5 { Some(Sha256::digest(salt).to_vec()) } else { slow_hash(salt) };
    let (check, mut key) = (check.get(..48)?, wrapped.get(..32)?.to_vec());
    decrypt_aes(&hash(&check[40..])?, &[0; BLOCK], &mut key);
    (hash(&check[32..40])? == check[..32]).then_some(key)
}

fn slow_hash(salt: &[u8]) -> Option<Vec<u8>> {
    let mut hash = Sha256::digest(salt).to_vec();
    for round in 1.. {
        let mut bytes = hash.repeat(64);
        let cipher = cbc::Encryptor::<Aes128>::new_from_slices(&hash[..16], &hash[16..32]).ok()?;
        cipher.encrypt_padded_mut::<NoPadding>(&mut bytes, hash.len() * 64).ok()?;
        hash = match bytes[..BLOCK].iter().map(|byte| u32::from(*byte)).sum::<u32>() % 3 {
            0 => Sha256::digest(&bytes).to_vec(),
            1 => Sha384::digest(&bytes).to_vec(),
            _ => Sha512::digest(&bytes).to_vec(),
        };
        if round >= 64 && u32::from(*bytes.last()?) + 32 <= round {
            break;
        }
    }
    hash.get(..32).map(<[u8]>::to_vec)
}

/// With a key of the wrong length, the bytes stay as they are.
fn decrypt_aes(key: &[u8], start: &[u8], bytes: &mut [u8]) {
    if let Ok(cipher) = cbc::Decryptor::<Aes128>::new_from_slices(key, start) {
        _ = cipher.decrypt_padded_mut::<NoPadding>(bytes);
    } else if let Ok(cipher) = cbc::Decryptor::<Aes256>::new_from_slices(key, start) {
        _ = cipher.decrypt_padded_mut::<NoPadding>(bytes);
    }
}

fn rc4(key: &[u8], bytes: &mut [u8]) {
    let (mut state, mut other): ([u8; 256], u8) = (std::array::from_fn(|at| at as u8), 0);
    for at in 0..256 {
        other = other.wrapping_add(state[at]).wrapping_add(key[at % key.len()]);
        state.swap(at, other.into());
    }
    other = 0;
    for (count, byte) in bytes.iter_mut().enumerate() {
        let at = (count + 1) % 256;
        other = other.wrapping_add(state[at]);
        state.swap(at, other.into());
        *byte ^= state[usize::from(state[at].wrapping_add(state[usize::from(other)]))];
    }
}

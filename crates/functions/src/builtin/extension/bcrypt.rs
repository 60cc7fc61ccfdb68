//! bcrypt: a password hash made of Blowfish's key schedule, run 2^cost times.
//!
//! A hash reads `$2a$`, the cost, `$`, 22 characters of salt and 31 of digest.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::DecodePaddingMode;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig};
use weir_types::{Error, Interrupt, Result, error};

use crate::builtin::uuid::fill_random;

pub const USUAL_COST: u32 = 6;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::BCRYPT,
    GeneralPurposeConfig::new()
        .with_encode_padding(false)
        .with_decode_padding_mode(DecodePaddingMode::RequireNone)
        .with_decode_allow_trailing_bits(true),
);
const SUBKEYS: usize = 18;
const STATE_WORDS: usize = SUBKEYS + 4 * 256;

pub fn salt(cost: u32) -> Result<String> {
    let mut salt = [0; 16];
    fill_random(&mut salt)?;
    Ok(format!("$2a${cost:02}${}", BASE64.encode(salt)))
}

pub fn hash(password: &str, setting: &str, interrupt: &Interrupt) -> Result<String> {
    let Some(rest) = setting.strip_prefix("$2a$") else {
        return Err(Error::unsupported("a salt that does not start with $2a$").with_hint("Use gen_salt('bf')."));
    };
    let read = || {
        let (cost, rest) = rest.split_once('$').filter(|(cost, _)| cost.len() == 2)?;
        Some((cost.parse().ok().filter(|cost: &u32| (4..=31).contains(cost))?, BASE64.decode(rest.get(..22)?).ok()?))
    };
    let (cost, salt) = read().ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "invalid salt"))?;
    let (key, salt_words) = (words(password.bytes().chain([0])), words(salt.iter().copied()));
    let mut cipher = Blowfish(PI.clone());
    cipher.expand(&key, &salt_words[..4]);
    for _ in 0..1u64 << cost {
        interrupt.check()?;
        cipher.expand(&key, &[0; 4]);
        cipher.expand(&salt_words, &[0; 4]);
    }
    let plain = words("OrpheanBeholderScryDoubt".bytes());
    let blocks = plain[..6].chunks(2).flat_map(|block| (0..64).fold([block[0], block[1]], |it, _| cipher.encrypt(it)));
    let digest: Vec<u8> = blocks.flat_map(u32::to_be_bytes).take(23).collect();
    Ok(format!("$2a${cost:02}${}{}", BASE64.encode(&salt), BASE64.encode(digest)))
}

/// The bytes, repeated, as a word for each subkey.
fn words(bytes: impl Iterator<Item = u8> + Clone) -> [u32; SUBKEYS] {
    let mut bytes = bytes.cycle();
    std::array::from_fn(|_| bytes.by_ref().take(4).fold(0, |word, byte| word << 8 | u32::from(byte)))
}

/// The subkeys, and then the four substitution boxes.
struct Blowfish(Vec<u32>);

impl Blowfish {
    fn encrypt(&self, [mut left, mut right]: [u32; 2]) -> [u32; 2] {
        let (subkeys, boxes) = self.0.split_at(SUBKEYS);
        for subkey in &subkeys[..16] {
            left ^= subkey;
            let pick = |index: usize| boxes[256 * index + (left >> (24 - 8 * index) & 0xff) as usize];
            (left, right) = (right ^ (pick(0).wrapping_add(pick(1)) ^ pick(2)).wrapping_add(pick(3)), left);
        }
        [right ^ subkeys[17], left ^ subkeys[16]]
    }

    fn expand(&mut self, key: &[u32; SUBKEYS], salt: &[u32]) {
        self.0.iter_mut().zip(key).for_each(|(subkey, word)| *subkey ^= word);
        let mut block = [0; 2];
        for at in (0..STATE_WORDS).step_by(2) {
            block = self.encrypt([block[0] ^ salt[at % 4], block[1] ^ salt[at % 4 + 1]]);
            self.0[at..at + 2].copy_from_slice(&block);
        }
    }
}

/// Blowfish starts from the fraction of π, which is 16 atan(1/5) - 4 atan(1/239), in digits of 32 bits.
static PI: LazyLock<Vec<u32>> = LazyLock::new(|| {
    const GUARD_WORDS: usize = 2;
    let mut sum = vec![0i64; 1 + STATE_WORDS + GUARD_WORDS];
    for (factor, mut sign, base) in [(16, 1, 5), (4, -1, 239)] {
        let mut power = vec![0; sum.len()];
        power[0] = factor * base;
        for odd in (1..).step_by(2) {
            let Some(first) = power.iter().position(|digit| *digit != 0) else { break };
            let (mut power_rest, mut term_rest) = (0, 0);
            for (digit, total) in power[first..].iter_mut().zip(&mut sum[first..]) {
                let whole = power_rest << 32 | *digit;
                (*digit, power_rest) = (whole / (base * base), whole % (base * base));
                let whole = term_rest << 32 | *digit;
                (*total, term_rest) = (*total + sign * (whole / odd), whole % odd);
            }
            sign = -sign;
        }
    }
    for at in (1..sum.len()).rev() {
        sum[at - 1] += sum[at] >> 32;
    }
    sum[1..=STATE_WORDS].iter().map(|digit| *digit as u32).collect()
});

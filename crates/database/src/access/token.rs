//! The text of a token, and logging in by one.
//!
//! It is `weir_` and 64 hexadecimal digits: 8 for its database's id, 8 for its own, and 48 drawn at random. The ids lead
//! straight to the one hash to compare, in the catalog that is published now, so there is no cache that could outlive a
//! drop. With 192 random bits there is nothing to gain from a slow hash.

use ring::digest::{SHA256, digest};
use ring::rand::{SecureRandom, SystemRandom};
use weir_plan::ObjectId;
use weir_types::{Clock, Error, Result, SystemClock};

use crate::catalog::TokenState;
use crate::homes::Homes;

pub(super) const PREFIX: &str = "weir_";
pub(super) const DIGITS: usize = 2 * (4 + 4 + RANDOM_BYTES);
const RANDOM_BYTES: usize = 24;

/// Whom a token logs in as, and the one database that it is good for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TokenLogin {
    pub role: String,
    pub database: String,
}

/// A new token's text, and the hash to keep.
pub fn mint(database: ObjectId, id: ObjectId) -> Result<(String, String)> {
    let mut random = [0; RANDOM_BYTES];
    SystemRandom::new().fill(&mut random).map_err(|_| Error::internal("could not generate a token"))?;
    let text = format!("{PREFIX}{:08x}{:08x}{}", database.0, id.0, hex(&random));
    let hash = hash(&text);
    Ok((text, hash))
}

pub fn log_in(homes: &Homes, text: &str) -> Option<TokenLogin> {
    let digits = text.strip_prefix(PREFIX).filter(|digits| digits.len() == DIGITS)?;
    let id = |at: usize| u32::from_str_radix(digits.get(at..at + 8)?, 16).ok().map(ObjectId);
    let catalog = homes.get(id(0)?)?.catalog.load();
    // How long it takes to compare two hashes tells nothing of the text that would give one.
    let token = catalog.token(id(8)?).filter(|token| token.hash == hash(text))?;
    (catalog.token_state(token, SystemClock.now()) == TokenState::Valid).then(|| TokenLogin {
        role: catalog.role_name(token.role).to_owned(),
        database: catalog.bare_name(catalog.database).to_owned(),
    })
}

fn hash(text: &str) -> String {
    hex(digest(&SHA256, text.as_bytes()).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

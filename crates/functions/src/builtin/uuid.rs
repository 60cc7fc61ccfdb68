//! Making identifiers.

use ring::rand::{SecureRandom, SystemRandom};
use weir_types::{Error, Result, Uuid, Value};

use crate::{Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[scalar("gen_random_uuid() -> uuid", random)
    .volatile()
    .about("A random identifier of version 4, from the operating system's generator.")
    .example("substr(gen_random_uuid()::text, 15, 1)", "4")];

pub(super) fn random(_: &[Value], _: &Call) -> Result<Value> {
    let mut bytes = [0; 16];
    fill_random(&mut bytes).map(|()| Uuid::of_version(4, bytes).into())
}

/// People use these as tokens, so they must not follow from `random()`'s seed.
pub(super) fn fill_random(bytes: &mut [u8]) -> Result<()> {
    SystemRandom::new().fill(bytes).map_err(|_| Error::internal("could not generate random values"))
}

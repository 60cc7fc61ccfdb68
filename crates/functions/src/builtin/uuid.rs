//! Making identifiers.

use ring::rand::{SecureRandom, SystemRandom};
use weir_types::{Error, Uuid};

use crate::{Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[scalar("gen_random_uuid() -> uuid", |_, _| {
    // People use these as tokens, so they must not follow from `random()`'s seed.
    let mut bytes = [0; 16];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::internal("could not generate random values"))?;
    Ok(Uuid::from_random(bytes).into())
})
.volatile()
.about("A random identifier of version 4, from the operating system's generator.")
.example("substr(gen_random_uuid()::text, 15, 1)", "4")];

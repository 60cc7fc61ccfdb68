//! The functions that judge data.

mod email;

use crate::Definition;

pub const FAMILIES: &[&[Definition]] = &[email::FUNCTIONS];

//! The functions that judge data.

pub mod email;
mod meaning;
mod pattern;
pub mod profile;
pub mod suggestion;

use crate::Definition;

pub const FAMILIES: &[&[Definition]] = &[email::FUNCTIONS, profile::FUNCTIONS];

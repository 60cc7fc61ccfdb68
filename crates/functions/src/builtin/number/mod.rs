//! Arithmetic and mathematics. Every overflow is an error.

pub mod degrees;
pub mod float;
pub mod integer;
pub mod money;
pub mod numeric;
pub mod size;
pub mod to_char;
pub mod trigonometry;

//! Names of people and companies, phone numbers and mail domains.

mod email;
mod phone;

pub use email::{suggest_email, tidy_email};
pub use phone::{Phone, PhoneKind, cleanse_phone};

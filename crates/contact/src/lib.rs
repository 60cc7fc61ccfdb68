//! Names of people and companies, phone numbers and mail domains.

mod email;
mod name;
mod phone;

pub use email::{suggest_email, tidy_email};
pub use name::{
    Name, Person, formal_names, is_given_name, is_legal_form, is_suffix, is_title, name_frequencies, parse_name,
};
// For the generators in xtask.
#[doc(hidden)]
pub use name::{TABLE_VERSION, kind, parse_with};
pub use phone::{Phone, PhoneKind, cleanse_phone};

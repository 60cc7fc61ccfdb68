//! What a column holds.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    PersonName,
    Company,
    Address,
    Email,
    Phone,
    Date,
    Number,
    Code,
    Text,
}

/// What a column's type says of its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typed {
    Text,
    Date,
    Integer,
    Real,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub typed: Typed,
    /// Inferred if absent.
    pub kind: Option<Kind>,
}

impl Kind {
    pub const ALL: [Kind; 9] = [
        Kind::PersonName,
        Kind::Company,
        Kind::Address,
        Kind::Email,
        Kind::Phone,
        Kind::Date,
        Kind::Number,
        Kind::Code,
        Kind::Text,
    ];

    pub fn name(self) -> &'static str {
        ["person_name", "company", "address", "email", "phone", "date", "number", "code", "text"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

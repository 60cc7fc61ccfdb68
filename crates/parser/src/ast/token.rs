//! Tokens, by which HTTP clients log in.

use super::{NamedChange, NamedOption, ObjectName, RoleName};

#[derive(Clone, Debug, PartialEq)]
pub struct CreateToken {
    pub name: ObjectName,
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub role: RoleName,
    pub options: Vec<NamedOption>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AlterToken {
    pub name: ObjectName,
    pub if_exists: bool,
    pub change: NamedChange,
}

//! A database's definitions as files.

use std::fmt;

use super::NamedOption;

#[derive(Clone, Debug, PartialEq)]
pub enum Deployment {
    /// `SHOW DEFINITIONS`
    Show,
    /// `PLAN DEFINITIONS ('name' AS 'text', ...)`
    Plan(Vec<DefinitionFile>),
    /// `APPLY DEFINITIONS ('name' AS 'text', ...) [WITH (options)]`
    Apply(Vec<DefinitionFile>, Vec<NamedOption>),
}

#[derive(Clone, PartialEq)]
pub struct DefinitionFile {
    pub name: String,
    pub text: String,
}

/// The text may hold a secret.
impl fmt::Debug for DefinitionFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

//! Statements about databases and extensions.

use super::{Ident, NamedOption, Set};

#[derive(Clone, Debug, PartialEq)]
pub enum DatabaseStatement {
    /// `CONNECTION LIMIT` is the option `connection_limit`. An option set to `DEFAULT` has no value.
    Create {
        name: Ident,
        options: Vec<NamedOption>,
    },
    Alter {
        name: Ident,
        change: DatabaseChange,
    },
    Drop {
        name: Ident,
        if_exists: bool,
        force: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum DatabaseChange {
    /// As for `CREATE DATABASE`. `SET TABLESPACE` is the option `tablespace`.
    Options(Vec<NamedOption>),
    Rename(Ident),
    Owner(super::RoleName),
    Default(DefaultChange),
    RefreshCollationVersion,
}

/// A change to the settings that new connections start with.
#[derive(Clone, Debug, PartialEq)]
pub enum DefaultChange {
    Set(Set),
    FromCurrent(Ident),
    /// `None` is `RESET ALL`.
    Reset(Option<Ident>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExtensionStatement {
    Create { name: Ident, if_not_exists: bool, schema: Option<Ident>, version: Option<String> },
    Update { name: Ident, version: Option<String> },
    SetSchema { name: Ident, schema: Ident },
    Drop { names: Vec<Ident>, if_exists: bool, cascade: bool },
}

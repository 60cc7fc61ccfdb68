//! The statements that define enums, composite types and domains.

use super::{CheckConstraint, Expr, Ident, ObjectName, Sourced, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub struct TypeStatement {
    /// Written with `DOMAIN`, not `TYPE`.
    pub domain: bool,
    pub action: TypeAction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeAction {
    Create(ObjectName, TypeDefinition),
    /// Only attributes can be changed several at once.
    Alter(ObjectName, Vec<TypeChange>),
    Drop {
        names: Vec<TypeName>,
        if_exists: bool,
        cascade: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeDefinition {
    Enum(Vec<String>),
    Composite(Vec<(Ident, TypeName)>),
    /// The default and the constraints are changes to a domain that has none.
    Domain(TypeName, Vec<TypeChange>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeChange {
    Rename(Ident),
    SetSchema(Ident),
    /// With the label that it goes next to, and whether before that.
    AddLabel {
        label: String,
        if_not_exists: bool,
        neighbour: Option<(String, bool)>,
    },
    RenameLabel {
        old: String,
        new: String,
    },
    AddAttribute(Ident, TypeName),
    DropAttribute {
        name: Ident,
        if_exists: bool,
    },
    RenameAttribute {
        old: Ident,
        new: Ident,
    },
    RetypeAttribute(Ident, TypeName),
    /// A change to an attribute, with `CASCADE`.
    Cascading(Box<TypeChange>),
    SetDefault(Option<Sourced<Expr>>),
    SetNotNull(bool),
    AddCheck(CheckConstraint),
    DropCheck {
        name: Ident,
        if_exists: bool,
    },
    RenameCheck {
        old: Ident,
        new: Ident,
    },
    ValidateCheck(Ident),
}

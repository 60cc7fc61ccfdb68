//! `ALTER TABLE`, and renaming.

use super::{
    CheckConstraint, ColumnDefinition, Constraints, Expr, ForeignKeyConstraint, Ident, IdentityDefinition,
    KeyConstraint, NamedOption, ObjectKind, ObjectName, SequenceOptions, Sourced, Timing, TypeName,
};

#[derive(Clone, Debug, PartialEq)]
pub struct AlterTable {
    /// A table, view, materialized view or index.
    pub kind: ObjectKind,
    pub table: ObjectName,
    pub if_exists: bool,
    pub actions: Vec<AlterAction>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AlterAction {
    /// `ENABLE` or `DISABLE TRIGGER`. No name is `USER` or, `with_keys`, `ALL`.
    SetTriggerMode {
        name: Option<Ident>,
        with_keys: bool,
        mode: super::TriggerMode,
    },
    AddColumn {
        column: Box<ColumnDefinition>,
        constraints: Constraints,
        if_not_exists: bool,
    },
    DropColumn {
        column: Ident,
        if_exists: bool,
        cascade: bool,
    },
    AddKey(KeyConstraint),
    AddCheck(CheckConstraint),
    AddForeignKey(ForeignKeyConstraint),
    DropConstraint {
        name: Ident,
        if_exists: bool,
        cascade: bool,
    },
    ValidateConstraint {
        name: Ident,
    },
    AlterConstraint {
        name: Ident,
        timing: Timing,
    },
    SetNotNull {
        column: Ident,
    },
    DropNotNull {
        column: Ident,
    },
    SetDefault {
        column: Ident,
        default: Sourced<Expr>,
    },
    DropDefault {
        column: Ident,
    },
    SetType {
        column: Ident,
        ty: TypeName,
        collation: Option<ObjectName>,
        using: Option<Expr>,
    },
    AddIdentity {
        column: Ident,
        identity: Box<IdentityDefinition>,
    },
    /// Any run of `SET GENERATED ...`, `SET option` and `RESTART`.
    SetIdentity {
        column: Ident,
        always: Option<bool>,
        options: Box<SequenceOptions>,
    },
    DropIdentity {
        column: Ident,
        if_exists: bool,
    },
    SetLogged(bool),
    DropExpression {
        column: Ident,
        if_exists: bool,
    },
    /// `SET STATISTICS`, `SET STORAGE` or `SET COMPRESSION`, as the option of that name. An index's column is a number.
    SetHint {
        column: Ident,
        hint: NamedOption,
    },
    /// `SET (options)` or `RESET (options)` of a column.
    SetColumnOptions {
        column: Ident,
        options: Vec<NamedOption>,
        sets: bool,
    },
    /// `None` is `SET WITHOUT CLUSTER`.
    ClusterOn(Option<Ident>),
    SetReplicaIdentity(ReplicaIdentity),
    SetAccessMethod(Ident),
    /// `None` is `NOT OF`.
    OfType(Option<TypeName>),
    SetOptions(Vec<NamedOption>),
    ResetOptions(Vec<NamedOption>),
    /// Only in `ALTER STREAM`.
    AdvanceWatermark(Expr),
    SetTablespace(Ident),
    SetOwner(super::RoleName),
    /// `ENABLE` or `DISABLE ROW LEVEL SECURITY`, or with `force` `FORCE` or `NO FORCE`.
    SetRowSecurity {
        force: bool,
        on: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReplicaIdentity {
    Default,
    Full,
    Nothing,
    Index(Ident),
}

/// `ALTER kind [IF EXISTS] name RENAME ... TO to`, for any kind but a schema.
#[derive(Clone, Debug, PartialEq)]
pub struct Rename {
    pub kind: ObjectKind,
    pub name: ObjectName,
    pub if_exists: bool,
    pub part: RenamedPart,
    pub to: Ident,
}

/// An index or a sequence is only renamed whole.
#[derive(Clone, Debug, PartialEq)]
pub enum RenamedPart {
    Whole,
    /// `SET SCHEMA`
    Schema,
    Column(Ident),
    Constraint(Ident),
}

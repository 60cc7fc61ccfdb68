//! Triggers.

use super::{Expr, Ident, ObjectName, Sourced, Timing};

#[derive(Clone, Debug, PartialEq)]
pub enum TriggerStatement {
    Create(Box<CreateTrigger>),
    Rename { name: Ident, table: ObjectName, to: Ident },
    Drop { name: Ident, table: ObjectName, if_exists: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTrigger {
    pub name: Ident,
    pub or_replace: bool,
    pub moment: TriggerMoment,
    pub events: Vec<TriggerEvent>,
    /// `UPDATE OF`
    pub columns: Vec<Ident>,
    pub table: ObjectName,
    /// Set for a constraint trigger.
    pub timing: Option<Timing>,
    /// A constraint trigger's `FROM`.
    pub referenced: Option<ObjectName>,
    /// `REFERENCING`. True is `NEW TABLE`.
    pub transitions: Vec<(bool, Ident)>,
    pub for_each_row: bool,
    pub condition: Option<Sourced<Expr>>,
    pub function: ObjectName,
    pub arguments: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerMoment {
    Before,
    After,
    InsteadOf,
}

/// In the order in which a definition lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TriggerEvent {
    Insert,
    Delete,
    Update,
    Truncate,
}

/// Under which values of `session_replication_role` a trigger fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerMode {
    Origin,
    Replica,
    Always,
    Disabled,
}

impl TriggerMoment {
    pub const ALL: [TriggerMoment; 3] = [TriggerMoment::Before, TriggerMoment::After, TriggerMoment::InsteadOf];

    pub fn name(self) -> &'static str {
        ["BEFORE", "AFTER", "INSTEAD OF"][self as usize]
    }
}

impl TriggerEvent {
    pub const ALL: [TriggerEvent; 4] =
        [TriggerEvent::Insert, TriggerEvent::Delete, TriggerEvent::Update, TriggerEvent::Truncate];

    pub fn name(self) -> &'static str {
        ["INSERT", "DELETE", "UPDATE", "TRUNCATE"][self as usize]
    }
}

impl TriggerMode {
    pub const ALL: [TriggerMode; 4] =
        [TriggerMode::Origin, TriggerMode::Replica, TriggerMode::Always, TriggerMode::Disabled];

    /// As in `pg_trigger`.
    pub fn letter(self) -> &'static str {
        ["O", "R", "A", "D"][self as usize]
    }
}

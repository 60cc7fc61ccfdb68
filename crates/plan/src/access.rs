//! What the binder is told of rights, and what it says a statement needs.
//!
//! The binder refuses only names in a schema that the user may not use. The rest it lists as [`Need`]s, for whoever
//! runs the plan to check, since a statement may be prepared, or stored in a view, without the rights to run it.

use std::collections::BTreeSet;
use std::sync::Arc;

use weir_types::Privileges;

use crate::{ObjectId, Table, ViewDefinition};

/// The roles' rights, and the user for whom a statement is planned.
pub trait Authority {
    fn user(&self) -> ObjectId;
    fn is_superuser(&self, role: ObjectId) -> bool;
    /// Whether a role has all the rights of another.
    fn acts_as(&self, role: ObjectId, other: ObjectId) -> bool;
    fn may_use_schema(&self, schema: &str) -> bool;
    /// Whether the user may read the column at this position, in every row.
    fn may_see(&self, table: ObjectId, position: usize) -> bool;
    fn owner(&self, object: ObjectId) -> ObjectId;
    /// Whether a view has this option set to true.
    fn has_flag(&self, view: ObjectId, option: &str) -> bool;
    /// Those of a table's policies that are for this role, in order of name. `None` if it is subject to none of them,
    /// and so sees every row.
    fn policies(&self, table: ObjectId, role: ObjectId) -> Option<Vec<Arc<Policy>>>;
}

/// A rule of row-level security.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub id: ObjectId,
    pub table: ObjectId,
    pub name: String,
    /// A row must pass one permissive policy, and every restrictive one.
    pub is_permissive: bool,
    /// The privilege of the command that it is for, or `None` for all.
    pub command: Option<Privileges>,
    /// 0 is everyone.
    pub roles: Vec<ObjectId>,
    /// Each is a bare expression over a row of the table, which is its first input.
    pub using: Option<ViewDefinition>,
    pub check: Option<ViewDefinition>,
}

/// What a role must be allowed for a statement to run.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    Relation(RelationNeed),
    Function {
        function: ObjectId,
        role: ObjectId,
    },
    /// Policies apply to a table, which `row_security = off` makes an error.
    RowSecurity {
        table: Arc<Table>,
        role: ObjectId,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct RelationNeed {
    /// The user, or the owner of the view that names the relation.
    pub role: ObjectId,
    pub table: Arc<Table>,
    pub privileges: Privileges,
    /// Each privilege with the position of a column. One that is listed with no column is needed for any of them.
    pub columns: BTreeSet<(Privileges, usize)>,
}

impl Policy {
    pub fn expressions(&self) -> impl Iterator<Item = &ViewDefinition> {
        self.using.iter().chain(&self.check)
    }
}

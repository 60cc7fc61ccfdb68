//! What the system views say of owners and privileges, and which objects they show to the current role.

use weir_plan::ObjectId;
use weir_types::{Privileges, Value};

use crate::catalog::Catalog;
use crate::session::{Session, SessionContext};

pub fn owner(catalog: &Catalog, id: ObjectId) -> u32 {
    catalog.owner(id).0
}

pub fn owner_name(catalog: &Catalog, id: ObjectId) -> &str {
    catalog.role_name(catalog.owner(id))
}

/// Null while the object has the privileges that it started with.
pub fn acl(catalog: &Catalog, id: ObjectId) -> Value {
    catalog.acl(id).map(|acl| acl.value(catalog)).into()
}

pub fn column_acl(catalog: &Catalog, table: ObjectId, position: usize) -> Value {
    catalog.column_acl(table, position).map(|acl| acl.value(catalog)).into()
}

/// Whether the role owns the object, or has any privilege on it.
pub fn may_see(session: &Session, id: ObjectId) -> bool {
    session.context.catalog.concerns(session.context.role(), id)
}

pub fn may_see_column(session: &Session, table: ObjectId, position: usize) -> bool {
    let (catalog, role) = (&session.context.catalog, session.context.role());
    catalog.owns(role, table) || catalog.allows_column(role, table, position, Privileges::OF_COLUMN)
}

pub fn may_read_column(session: &Session, table: ObjectId, position: usize) -> bool {
    session.context.catalog.may_see(session.context.role(), table, position)
}

pub fn may_read_sequence(context: &SessionContext, id: ObjectId) -> bool {
    [Privileges::SELECT, Privileges::USAGE].into_iter().any(|wanted| context.catalog.allows(context.role(), id, wanted))
}

/// Whether the role has the rights of the object's owner.
pub fn owns(session: &Session, id: ObjectId) -> bool {
    session.context.catalog.owns(session.context.role(), id)
}

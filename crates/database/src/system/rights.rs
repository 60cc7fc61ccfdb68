//! What the system views say of owners and privileges, and which objects they show to the current role.

use weir_plan::ObjectId;
use weir_types::Value;

use crate::NAME;
use crate::catalog::{Catalog, SUPERUSER};
use crate::session::Session;

pub fn owner(_: &Catalog, _: ObjectId) -> u32 {
    SUPERUSER.0
}

pub fn owner_name(_: &Catalog, _: ObjectId) -> &str {
    NAME
}

/// Null while the object has the privileges that it started with.
pub fn acl(_: &Catalog, _: ObjectId) -> Value {
    Value::Null
}

pub fn column_acl(_: &Catalog, _: ObjectId, _position: usize) -> Value {
    Value::Null
}

/// Whether the role owns the object, or has any privilege on it.
pub fn may_see(_: &Session, _: ObjectId) -> bool {
    true
}

pub fn may_see_column(_: &Session, _: ObjectId, _position: usize) -> bool {
    true
}

pub fn may_read_column(_: &Session, _: ObjectId, _position: usize) -> bool {
    true
}

/// Whether the role has the rights of the object's owner.
pub fn owns(_: &Session, _: ObjectId) -> bool {
    true
}

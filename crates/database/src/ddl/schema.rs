//! `CREATE SCHEMA`.

use weir_parser::ast::CreateSchema;
use weir_storage::LockMode;
use weir_types::{Result, SqlState, error};

use crate::Tag;
use crate::catalog::{Object, Schema};
use crate::session::Session;

pub fn create(session: &mut Session, create: &CreateSchema) -> Result<Tag> {
    const COMMAND: &str = "CREATE SCHEMA";
    session.check_writable(COMMAND)?;
    let name = &create.name.name;
    if name.starts_with("pg_") {
        return Err(error!(RESERVED_NAME, "unacceptable schema name \"{name}\"")
            .with_detail("The prefix \"pg_\" is reserved for system schemas."));
    }
    // Locking a schema that exists would wait for everyone who is creating something in it.
    let exists = session.context.catalog.schema(name).is_some()
        || session.lock_schema(name, LockMode::AccessExclusive)?.is_some();
    match (exists, create.if_not_exists) {
        (false, _) => session.put(Object::Schema(Schema { id: session.new_id(), name: name.clone() }))?,
        (true, true) => {
            session.notice(SqlState::DUPLICATE_SCHEMA, format!("schema \"{name}\" already exists, skipping"))
        }
        (true, false) => return Err(error!(DUPLICATE_SCHEMA, "schema \"{name}\" already exists")),
    }
    Ok(Tag::new(COMMAND))
}

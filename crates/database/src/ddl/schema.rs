//! Creating and renaming a schema, and moving a relation to another.

use weir_parser::ast::{CreateSchema, Ident, ObjectName, RoleName, Statement, TEMP_SCHEMA};
use weir_parser::quote_identifier;
use weir_plan::{Table, is_temporary};
use weir_storage::LockMode;
use weir_types::{Result, SqlState, error};

use super::no_schema;
use crate::Tag;
use crate::catalog::{Object, Schema, is_system_schema};
use crate::session::{Arguments, Session};

pub fn create(session: &mut Session, create: &CreateSchema) -> Result<Tag> {
    const COMMAND: &str = "CREATE SCHEMA";
    session.check_writable(COMMAND)?;
    let owner = session.share_role(create.owner.as_ref().unwrap_or(&RoleName::CurrentUser))?;
    session.context.require_member(owner)?;
    let name = &create.name.as_ref().map_or(session.context.catalog.role_name(owner), |name| &name.name).to_owned();
    check_name(name)?;
    // Locking a schema that exists would wait for everyone who is creating something in it.
    let exists = session.context.catalog.schema(name).is_some()
        || session.lock_schema(name, LockMode::AccessExclusive)?.is_some();
    match (exists, create.if_not_exists) {
        (false, _) => {
            let schema = Object::Schema(Schema { id: session.new_id(), name: name.clone() });
            session.as_role(owner, |session| session.put(schema))?
        }
        (true, true) => {
            session.notice(SqlState::DUPLICATE_SCHEMA, format!("schema \"{name}\" already exists, skipping"))
        }
        (true, false) => return Err(error!(DUPLICATE_SCHEMA, "schema \"{name}\" already exists")),
    }
    session.as_role(owner, |session| create_elements(session, name, &create.elements)).map(|()| Tag::new(COMMAND))
}

/// As in PostgreSQL, they run by kind and not in the order written, with the schema first on the search path.
fn create_elements(session: &mut Session, schema: &str, elements: &[Statement]) -> Result<()> {
    if elements.is_empty() {
        return Ok(());
    }
    let mut ordered = Vec::new();
    for element in elements {
        let (pass, name) = match element {
            Statement::CreateSequence(create) => (0, Some(&create.name)),
            Statement::CreateTable(create) => (1, Some(&create.name)),
            Statement::CreateView(create) => (2, Some(&create.name)),
            Statement::CreateIndex(create) => (3, Some(&create.table)),
            _ => (4, None),
        };
        match name.and_then(|name| name.schema.as_deref()) {
            Some(TEMP_SCHEMA) => {
                return Err(error!(
                    INVALID_TABLE_DEFINITION,
                    "cannot create temporary relation in non-temporary schema"
                ));
            }
            Some(other) if other != schema => {
                let message =
                    format!("CREATE specifies a schema ({other}) different from the one being created ({schema})");
                return Err(error!(INVALID_SCHEMA_DEFINITION, "{message}"));
            }
            _ => ordered.push((pass, element)),
        }
    }
    ordered.sort_by_key(|(pass, _)| *pass);
    let before = session.settings().value("search_path").to_owned();
    let names = [&*quote_identifier(schema), &before]
        .into_iter()
        .filter(|names| !names.is_empty())
        .collect::<Vec<_>>()
        .join(", ");
    session.settings().set("search_path", Some(&names), true)?;
    for (_, element) in ordered {
        crate::access::guarded(session, element, |session| super::run(session, element, Arguments::default()))?;
    }
    session.settings().set("search_path", Some(&before), true)
}

pub fn rename(session: &mut Session, Ident { name, .. }: &Ident, Ident { name: to, .. }: &Ident) -> Result<Tag> {
    const COMMAND: &str = "ALTER SCHEMA";
    session.check_writable(COMMAND)?;
    if is_system_schema(name) || is_temporary(name) {
        return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied: \"{name}\" is a system schema"));
    }
    let id = session.lock_schema(name, LockMode::AccessExclusive)?.ok_or_else(|| no_schema(name))?;
    if session.context.catalog.schema(to).is_some() || session.lock_schema(to, LockMode::AccessExclusive)?.is_some() {
        return Err(error!(DUPLICATE_SCHEMA, "schema \"{to}\" already exists"));
    }
    check_name(to)?;
    let mut types = Vec::new();
    for mut member in session.lock_members(name)? {
        member.move_to(to);
        types.extend(matches!(member, Object::Type(_)).then(|| member.id()));
        session.put(member)?;
    }
    for moved in types {
        let moved = session.context.catalog.type_by_oid(moved.0);
        moved.into_iter().try_for_each(|ty| super::types::follow(session, ty, None))?;
    }
    session.put(Object::Schema(Schema { id, name: to.clone() })).map(|()| Tag::new(COMMAND))
}

/// Locks the schema that an object is to move to.
pub fn destination(session: &mut Session, (from, name): (&str, &str), to: &Ident) -> Result<String> {
    if is_temporary(from) || to.name.starts_with(TEMP_SCHEMA) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot move objects into or out of temporary schemas"));
    }
    let schema = Some(to.name.clone());
    session.creation_schema(&ObjectName { database: None, schema, name: name.to_owned(), position: to.position })
}

/// Its indexes, its expectations and the sequences that it owns go along.
pub fn move_relation(session: &mut Session, table: &mut Table, to: &Ident) -> Result<()> {
    if session.context.catalog.sequence(table.id).is_some_and(|sequence| sequence.owner.is_some()) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot move an owned sequence into another schema"));
    }
    let schema = destination(session, (&table.schema, &table.name), to)?;
    if schema == table.schema {
        return Ok(());
    }
    let claim = |session: &mut Session, name: &str| match session.claim_name(&schema, name, false) {
        Err(error) if error.code == SqlState::DUPLICATE_TABLE => {
            Err(error!(DUPLICATE_TABLE, "relation \"{name}\" already exists in schema \"{schema}\""))
        }
        claimed => claimed.map(drop),
    };
    claim(session, &table.name)?;
    super::expectation::claim_names(session, table, &schema)?;
    table.indexes.iter().try_for_each(|index| claim(session, &index.name))?;
    let owned: Vec<_> = session.context.catalog.owned_sequences(table.id).map(|(owned, _)| owned.table.id).collect();
    for id in owned {
        let Some(sequence) = session.lock_by_id(id, LockMode::AccessExclusive)? else { continue };
        claim(session, &sequence.table.name)?;
        session.put_table(Table { schema: schema.clone(), ..Table::clone(&sequence.table) })?;
    }
    table.schema = schema;
    Ok(())
}

fn check_name(name: &str) -> Result<()> {
    if name.starts_with("pg_") {
        return Err(error!(RESERVED_NAME, "unacceptable schema name \"{name}\"")
            .with_detail("The prefix \"pg_\" is reserved for system schemas."));
    }
    Ok(())
}

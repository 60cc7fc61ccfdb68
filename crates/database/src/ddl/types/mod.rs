//! `CREATE`, `ALTER` and `DROP` of enums, composite types and domains.
//!
//! Whoever is about to store a use of a type holds a shared lock on it, and on each type within it. A change holds the
//! exclusive lock, so it finds every use, and gives each the new description (`uses`).

mod composite;
mod domain;
mod enumeration;
mod uses;

pub use enumeration::sort_order;
pub use uses::{follow, follow_row_type};
use weir_parser::ast::{ObjectName, TypeAction, TypeChange, TypeDefinition, TypeName, TypeStatement};
use weir_plan::ObjectId;
use weir_storage::LockMode;
use weir_types::{Error, Form, Result, SqlState, Type, TypeLabel, error};

use super::dependency::{Item, Removal};
use crate::Tag;
use crate::catalog::UserType;
use crate::session::Session;

pub fn run(session: &mut Session, TypeStatement { domain, action }: &TypeStatement) -> Result<Tag> {
    let command = match (action, domain) {
        (TypeAction::Create(..), false) => "CREATE TYPE",
        (TypeAction::Create(..), true) => "CREATE DOMAIN",
        (TypeAction::Alter(..), false) => "ALTER TYPE",
        (TypeAction::Alter(..), true) => "ALTER DOMAIN",
        (TypeAction::Drop { .. }, false) => "DROP TYPE",
        (TypeAction::Drop { .. }, true) => "DROP DOMAIN",
    };
    session.check_writable(command)?;
    match action {
        TypeAction::Create(name, definition) => create(session, name, definition)?,
        TypeAction::Alter(ObjectName { schema, name, position, .. }, changes) => {
            let (schema, name) = (schema.clone(), name.clone());
            let name = TypeName { schema, name, modifiers: Vec::new(), array: false, position: *position };
            for change in changes {
                let old = lock(session, &name, *domain, false)?;
                let (change, cascade) = match change {
                    TypeChange::Cascading(change) => (&**change, true),
                    change => (change, false),
                };
                if !matches!(change, TypeChange::Rename(_) | TypeChange::SetSchema(_)) {
                    super::typed_table::follow(session, &old, change, cascade)?;
                }
                alter(session, old, change)?;
            }
        }
        TypeAction::Drop { names, if_exists, cascade } => {
            let mut removal = Removal::default();
            for name in names {
                match lock(session, name, *domain, true) {
                    Ok(doomed) => removal.add(session, doomed.id(), Item::Whole)?,
                    Err(error) if [SqlState::UNDEFINED_OBJECT, SqlState::INVALID_SCHEMA_NAME].contains(&error.code) => {
                        session.skip_or_fail(*if_exists, error)?;
                    }
                    Err(error) => return Err(error),
                }
            }
            removal.carry_out(session, *cascade)?;
        }
    }
    Ok(Tag::new(command))
}

impl Session {
    pub fn resolve_type(&self, name: &TypeName) -> Result<Type> {
        self.bind(&[], |environment| weir_plan::resolve_type(name, environment))
    }

    /// The type that a name means, kept from changing until the transaction ends.
    pub fn share_type(&mut self, name: &TypeName) -> Result<Type> {
        loop {
            let ty = self.resolve_type(name)?;
            if self.hold_type(ty)? && self.resolve_type(name)? == ty {
                return Ok(ty);
            }
        }
    }

    /// The types of a statement's parameters as they now are, kept so until the transaction ends.
    pub fn hold_parameters(&mut self, types: &[Type]) -> Result<Vec<Type>> {
        for ty in types.iter().filter(|ty| ty.named_label().is_some()) {
            self.hold_type(self.context.catalog.current_type(*ty))?;
        }
        Ok(types.iter().map(|ty| self.context.catalog.current_type(*ty)).collect())
    }

    /// The composite type of this name, kept from changing, if no relation has the name.
    pub fn composite_type(&mut self, name: &ObjectName) -> Result<Option<UserType>> {
        let (schema, position) = (name.schema.clone(), name.position);
        let written = TypeName { schema, name: name.name.clone(), modifiers: Vec::new(), array: false, position };
        if self.find_holder(name)?.is_some() || !matches!(self.resolve_type(&written), Ok(Type::Record(_))) {
            return Ok(None);
        }
        let id = ObjectId(self.share_type(&written)?.oid());
        Ok(self.context.catalog.user_type(id).cloned())
    }

    /// Keeps a type from changing until the transaction ends. False if it has been dropped.
    pub fn hold_type(&mut self, ty: Type) -> Result<bool> {
        if let Some(label) = ty.named_label()
            && self.lock_object(ObjectId(label.oid), LockMode::AccessShare)?.is_none()
        {
            return Ok(false);
        }
        let named = if let Type::Array(element) = ty { *element } else { ty };
        for inner in named.description().iter().flat_map(|description| description.form.types()) {
            self.hold_type(inner)?;
        }
        Ok(true)
    }
}

pub fn name_in_use(name: &str) -> Error {
    error!(DUPLICATE_OBJECT, "type \"{name}\" already exists")
}

fn create(session: &mut Session, name: &ObjectName, definition: &TypeDefinition) -> Result<()> {
    let schema = session.creation_schema(name)?;
    claim(session, &schema, &name.name)?;
    let label = TypeLabel { oid: session.new_id().0, schema, name: name.name.clone() };
    let created = match definition {
        TypeDefinition::Enum(labels) => UserType::new(label, enumeration::form(labels)?, None)?,
        TypeDefinition::Composite(fields) => UserType::new(label, composite::form(session, fields)?, None)?,
        TypeDefinition::Domain(ty, changes) => domain::create(session, label, ty, changes)?,
    };
    session.put(created)
}

/// Types and relations share their names.
fn claim(session: &mut Session, schema: &str, name: &str) -> Result<()> {
    session.claim_name(schema, name, false).map(drop).map_err(|error| match error.code {
        SqlState::DUPLICATE_TABLE => name_in_use(name),
        _ => error,
    })
}

fn alter(session: &mut Session, old: UserType, change: &TypeChange) -> Result<()> {
    let label = match change {
        TypeChange::Rename(name) => TypeLabel { name: name.name.clone(), ..old.label.clone() },
        TypeChange::SetSchema(schema) => {
            let (name, position) = (old.label.name.clone(), schema.position);
            let name = ObjectName { database: None, schema: Some(schema.name.clone()), name, position };
            TypeLabel { schema: session.creation_schema(&name)?, ..old.label.clone() }
        }
        TypeChange::AddLabel { .. } | TypeChange::RenameLabel { .. } => {
            return enumeration::alter(session, &old, change);
        }
        TypeChange::AddAttribute(..)
        | TypeChange::DropAttribute { .. }
        | TypeChange::RenameAttribute { .. }
        | TypeChange::RetypeAttribute(..) => return composite::alter(session, &old, change),
        _ => return domain::alter(session, &old, change),
    };
    if label != old.label || matches!(change, TypeChange::Rename(_)) {
        claim(session, &label.schema, &label.name)?;
    }
    let new = UserType::new(label, old.form(), old.domain.as_deref().cloned())?;
    uses::replace(session, new, None)
}

/// Finds a type that is to be changed or dropped.
fn lock(session: &mut Session, name: &TypeName, must_be_domain: bool, dropping: bool) -> Result<UserType> {
    loop {
        let ty = session.resolve_type(name)?;
        if must_be_domain && ty.underlying().is_none() {
            let shown = if dropping { format!("\"{}\"", name.name) } else { ty.to_string() };
            return Err(error!(WRONG_OBJECT_TYPE, "{shown} is not a domain"));
        }
        let id = ObjectId(ty.oid());
        if session.context.catalog.user_type(id).is_none() {
            return Err(not_its_own(session, ty, dropping));
        }
        session.lock_object(id, LockMode::AccessExclusive)?;
        if let Some(locked) = session.context.catalog.user_type(id).filter(|_| session.resolve_type(name) == Ok(ty)) {
            return Ok(locked.clone());
        }
    }
}

/// The error for a type that is built in, or comes and goes with another object.
fn not_its_own(session: &Session, ty: Type, dropping: bool) -> Error {
    let reason = match (ty, session.context.catalog.relation(ObjectId(ty.oid()))) {
        (Type::Array(element), _) => format!("type {element} requires it"),
        (Type::Record(_), Some(relation)) => format!("{} {ty} requires it", relation.noun()),
        _ => "it is required by the database system".to_owned(),
    };
    match dropping {
        true => error!(DEPENDENT_OBJECTS_STILL_EXIST, "cannot drop type {ty} because {reason}"),
        false if matches!(ty, Type::Record(_)) => {
            error!(WRONG_OBJECT_TYPE, "{ty} is a table's row type").with_hint("Use ALTER TABLE instead.")
        }
        false => error!(WRONG_OBJECT_TYPE, "cannot alter type {ty} because {reason}"),
    }
}

fn reformed(old: &UserType, form: Form) -> Result<UserType> {
    UserType::new(old.label.clone(), form, None)
}

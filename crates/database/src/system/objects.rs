//! `sys.objects`: one list of all that users have made, as far as the current role may read or use it.

use weir_plan::{ObjectId, RoutineKind};
use weir_storage::Row;
use weir_types::{Privileges, Result};

use super::rights::owner_name;
use super::{View, Writer, row};
use crate::catalog::{Object, is_system_schema};
use crate::session::Session;

#[rustfmt::skip]
pub const OF_SYS: &[View] = &[View {
    id: 143, name: "objects", rows: objects,
    columns: "oid oid, kind text, schema text, name text, arguments text, relation text, owner text, comment text",
}];

impl Session {
    /// Whether the views in `sys` tell the current role of an object.
    pub fn is_shown(&self, object: &Object) -> bool {
        let (catalog, role, id) = (&self.context.catalog, self.context.role(), object.id());
        let may =
            |privilege| catalog.reaches(role, id) && (catalog.owns(role, id) || catalog.allows(role, id, privilege));
        match object {
            Object::Relation(it) if it.sequence.is_some() => may(Privileges::SELECT | Privileges::USAGE),
            Object::Relation(it) => self.may_read(&it.table),
            Object::Expectation(it) => self.may_read_expectation(it),
            Object::Search(_) => catalog.reaches(role, id),
            Object::Function(_) => may(Privileges::EXECUTE),
            Object::Model(_) => may(Privileges::SELECT | Privileges::EXECUTE),
            Object::Schema(_) | Object::Type(_) | Object::Connection(_) => may(Privileges::USAGE),
            Object::Dataflow(_) | Object::Job(_) | Object::Pipe(_) => catalog.may_follow(role, id),
            Object::Token(token) => catalog.holds_token(role, token),
            _ => catalog.owns(role, id),
        }
    }
}

fn objects(session: &mut Session) -> Result<Vec<Row>> {
    let (context, catalog, mut rows) = (&session.context, &session.context.catalog, Vec::new());
    let comment = |id: ObjectId| {
        let mut own = catalog.comments(id).filter(|it| it.column == 0 && it.catalog != "pg_constraint");
        own.find(|it| !it.text.is_empty()).map(|it| &*it.text)
    };
    for object in catalog.objects() {
        let table = if let Object::Expectation(it) = object { catalog.relation(it.table) } else { None };
        let schema = match object {
            Object::Schema(schema) => Some(&*schema.name),
            _ => object.schema_and_name().map(|(schema, _)| schema).or(table.map(|it| &*it.table.schema)),
        };
        let Some(schema) = schema.filter(|it| !is_system_schema(it) && !context.is_foreign(it)) else { continue };
        if !session.is_shown(object) {
            continue;
        }
        let (id, relation) = (object.id(), table.map(|it| &*it.table.name));
        let (arguments, owner) = (Writer::of(session).identity_arguments(object)?, owner_name(catalog, id));
        rows.push(row![id.0, kind(object), schema, catalog.bare_name(id), arguments, relation, owner, comment(id)]);
        // A matcher's indexes are its own affair.
        if let Object::Relation(it) = object
            && it.table.matcher().is_none()
        {
            rows.extend(it.table.indexes.iter().map(|index| {
                row![index.id.0, "index", schema, &*index.name, None::<&str>, &*it.table.name, owner, comment(index.id)]
            }));
        }
    }
    Ok(rows)
}

/// As `COMMENT ON` and `DROP` name it.
fn kind(object: &Object) -> &'static str {
    match object {
        Object::Function(routine) => match routine.kind {
            RoutineKind::Function => "function",
            RoutineKind::Procedure => "procedure",
            RoutineKind::Aggregate(_) => "aggregate",
        },
        Object::Type(defined) if defined.domain.is_some() => "domain",
        Object::Statistics(_) => "statistics",
        _ => object.noun(),
    }
}

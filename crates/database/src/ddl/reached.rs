//! What a live view's functions reach stays as it is. They find it by name each time that they run, and after a crash
//! they run again for old events.

use std::sync::Arc;

use weir_plan::{ObjectId, Table};
use weir_types::{Error, Result};

use crate::catalog::{Catalog, Object, Relation, UserType};

/// For an object that is about to be stored, and is locked if it is not new.
pub fn check_unchanged(catalog: &Catalog, new: &Object) -> Result<()> {
    let Some(old) = catalog.object(new.id()) else { return Ok(()) };
    let shape = |table: &Table| Vec::from_iter(table.columns.iter().map(|it| (it.name.clone(), it.ty, it.dropped)));
    let action = match (old, new) {
        _ if old.schema_and_name() != new.schema_and_name() => "renaming",
        (Object::Relation(old), Object::Relation(new)) if shape(&old.table) != shape(&new.table) => {
            "changing the columns of"
        }
        (Object::Type(old), Object::Type(new)) if !is_extended(old, new) => "changing",
        _ => return Ok(()),
    };
    check_unreached(catalog, old.id(), action)
}

pub fn check_unreached(catalog: &Catalog, id: ObjectId, action: &str) -> Result<()> {
    let reaches = |table: &&Arc<Table>| table.definition().is_some_and(|it| it.reach.objects.contains(&id));
    let view = catalog.dependants(id).map(|Relation { table, .. }| table).find(reaches);
    let Some((view, object)) = view.zip(catalog.object(id)) else { return Ok(()) };
    let (noun, name) = (object.noun(), object.schema_and_name().map_or("", |(_, name)| name));
    Err(Error::unsupported(format_args!("{action} a {noun} that a live view's functions use"))
        .with_detail(format!("Live view \"{}\" depends on {noun} \"{name}\".", view.name)))
}

/// Whether nothing has changed, but that an enum may have more labels.
fn is_extended(old: &UserType, new: &UserType) -> bool {
    let fields = |defined: &UserType| defined.ty.fields().unwrap_or_default().iter().map(|it| (&it.name, it.ty.oid()));
    let has = |label: &String| new.ty.enum_labels().iter().any(|(_, other)| other == label);
    old.domain == new.domain && fields(old).eq(fields(new)) && old.ty.enum_labels().iter().all(|(_, label)| has(label))
}

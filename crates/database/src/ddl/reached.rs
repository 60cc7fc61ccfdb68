//! What a live view's functions reach stays as it is. They find it by name each time that they run, and after a crash
//! they run again for old events.

use std::sync::Arc;

use weir_plan::{ObjectId, Table};
use weir_types::{Error, Result};

use crate::catalog::{Catalog, Object, Relation};

/// For an object that is about to be stored, and is locked if it is not new.
pub fn check_unchanged(catalog: &Catalog, new: &Object) -> Result<()> {
    let Some(old) = catalog.object(new.id()) else { return Ok(()) };
    let shape = |table: &Table| Vec::from_iter(table.columns.iter().map(|it| (it.name.clone(), it.ty, it.dropped)));
    let is_reshaped = matches!((old, new), (Object::Relation(old), Object::Relation(new))
        if shape(&old.table) != shape(&new.table));
    match old.schema_and_name() {
        _ if old.schema_and_name() != new.schema_and_name() => check_unreached(catalog, old.id(), "renaming"),
        Some(_) if is_reshaped => check_unreached(catalog, old.id(), "changing the columns of"),
        _ => Ok(()),
    }
}

pub fn check_unreached(catalog: &Catalog, id: ObjectId, action: &str) -> Result<()> {
    let reaches = |table: &&Arc<Table>| table.definition().is_some_and(|it| it.reach.objects.contains(&id));
    let view = catalog.dependants(id).map(|Relation { table, .. }| table).find(reaches);
    let Some((view, object)) = view.zip(catalog.object(id)) else { return Ok(()) };
    let (noun, name) = (object.noun(), object.schema_and_name().map_or("", |(_, name)| name));
    Err(Error::unsupported(format_args!("{action} a {noun} that a live view's functions use"))
        .with_detail(format!("Live view \"{}\" depends on {noun} \"{name}\".", view.name)))
}

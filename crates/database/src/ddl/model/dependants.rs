//! Putting a model in the place of another, under whatever uses it.
//!
//! | user | what happens |
//! |---|---|
//! | a live view | It is built again in the same commit, since it takes a row back by computing it again. |
//! | an index | The change is refused. |
//! | a generated column | It keeps its values, as it does when a function is replaced, and that earns a warning. |
//! | anything else | It uses the new model from now on. |

use std::sync::Arc;

use weir_functions::{Model as _, ModelUse};
use weir_plan::{ObjectId, TableKind};
use weir_storage::LockMode;
use weir_types::{Error, Result, error};

use crate::Severity;
use crate::catalog::{Model, Object};
use crate::ddl::dependency::{Item, dependent_parts, describe};
use crate::ddl::{live_view_swap, named};
use crate::session::Session;

/// The old one is locked.
pub fn replace(session: &mut Session, old: &Arc<Model>, new: Model) -> Result<()> {
    // A scratch database has no weights, but must refuse what the server would.
    if old.weights.is_some() && old.edition() == new.edition() {
        return session.put(Object::Model(Arc::new(new)));
    }
    let shape =
        |model: &Model| (model.labels_words(), model.training().map(|_| model.signature(ModelUse::Prediction).ok()));
    for (user, part) in users(session, old.id)? {
        let detail =
            format!("{} depends on {}", describe(session, user, part)?, describe(session, old.id, Item::Whole)?);
        match part {
            _ if shape(old) != shape(&new) => {
                let message = format!("cannot change the type, inputs or result of model \"{}\"", old.name);
                return Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "{message}").with_detail(detail));
            }
            Item::Index(_) => return Err(Error::unsupported("changing a model that an index uses").with_detail(detail)),
            Item::Column(_) => {
                let warning =
                    error!(WARNING, "a generated column keeps the values of the old model").with_detail(detail);
                session.report(
                    Severity::Warning,
                    warning.with_hint("UPDATE ... SET column = DEFAULT computes them again."),
                );
            }
            _ => {}
        }
    }
    named::discard(session, &Object::Model(old.clone()))?;
    session.put(Object::Model(Arc::new(new)))?;
    // The views over one are built again with it, so each round looks afresh.
    let first_new = session.new_id();
    loop {
        let older = users(session, old.id)?.into_iter().map(|(id, _)| id).filter(|id| *id < first_new);
        let tables = older.filter_map(|id| session.context.catalog.relation(id)).map(|it| &it.table);
        let Some(view) = tables.filter(|it| matches!(it.kind, TableKind::LiveView(_))).min_by_key(|it| it.id).cloned()
        else {
            return Ok(());
        };
        live_view_swap::rebuild(session, view).map_err(|mut error| {
            error.position = None;
            error.with_context(format!("building the live views that use model \"{}\" again", old.name))
        })?;
    }
}

/// Those that name it, and those that name a plain view or a function that does. All of those are locked, so that no
/// more can appear.
fn users(session: &mut Session, model: ObjectId) -> Result<Vec<(ObjectId, Item)>> {
    let (mut ways, mut next, mut found) = (vec![model], 0, Vec::new());
    while let Some(&id) = ways.get(next) {
        session.lock_object(id, LockMode::AccessExclusive)?;
        for other in session.context.catalog.dependant_objects(id) {
            found.extend(dependent_parts(other, id, Item::Whole).into_iter().map(|part| (other.id(), part)));
            let is_way = match other {
                Object::Relation(it) => matches!(it.table.kind, TableKind::View { .. }),
                _ => matches!(other, Object::Function(_) | Object::Type(_)),
            };
            if is_way && !ways.contains(&other.id()) {
                ways.push(other.id());
            }
        }
        next += 1;
    }
    Ok(found)
}

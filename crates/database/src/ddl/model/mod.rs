//! `CREATE` and `ALTER MODEL`.
//!
//! Training and downloading may take long, so they come before the name and the old model are locked. The old one serves
//! meanwhile.

mod dependants;

use std::sync::Arc;

use weir_parser::ast::{CreateModel, ModelSource, ModelStatement, NamedKind, ObjectName, Query, Sourced};
use weir_plan::{Environment, ObjectId, Statement};
use weir_types::{Error, Result, error};

use super::named::{self, Claim};
use super::view;
use crate::Tag;
use crate::catalog::{Model, Object, Recipe, Training, Weights};
use crate::model::method::Method;
use crate::model::pretrained::Place;
use crate::options::OptionList;
use crate::session::{Arguments, Session, Style};

const KIND: NamedKind = NamedKind::Model;

pub fn run(session: &mut Session, statement: &ModelStatement, arguments: Arguments<'_>) -> Result<Tag> {
    let command = if let ModelStatement::Create(_) = statement { "CREATE MODEL" } else { "ALTER MODEL" };
    session.check_writable(command)?;
    match statement {
        ModelStatement::Create(written) => create(session, written, arguments)?,
        ModelStatement::Retrain { name, if_exists } => retrain(session, name, *if_exists)?,
        ModelStatement::Alter { name, if_exists, change } => {
            if let Some(old) = named::lock_to_change(session, KIND, name, *if_exists)? {
                super::federation::alter(session, KIND, old, change)?;
            }
        }
    }
    Ok(Tag::new(command))
}

fn create(session: &mut Session, create: &CreateModel, arguments: Arguments<'_>) -> Result<()> {
    let (schema, name) = (named::lasting_schema(session, KIND, &create.name)?, &create.name);
    let claim =
        |it: &mut Session| named::claim_to_create(it, (KIND, &schema, name), create.or_replace, create.if_not_exists);
    match session.context.catalog.named(KIND, &schema, &name.name).map(Object::id) {
        Some(old) if create.or_replace => session.context.require_owner(old)?,
        Some(_) if matches!(claim(session)?, Claim::Skip) => return Ok(()),
        _ => {}
    }
    let (recipe, weights) = make(session, create, arguments)?;
    let mut model = Model { id: ObjectId(0), schema: schema.clone(), name: name.name.clone(), recipe, weights };
    let old = match claim(session)? {
        Claim::Skip => return named::discard(session, &Object::Model(Arc::new(model))),
        Claim::New => None,
        Claim::Replace(id) => session.context.catalog.model(id).cloned(),
    };
    if let ModelSource::Query(query) = &create.source
        && model.weights.is_none()
        && !is_scratch(session)
        // A deployment makes the tables too, so they have no rows yet.
        && (!session.is_applying || old.as_ref().is_some_and(|old| old.weights.is_some()))
    {
        return Err(no_rows().at(query.node.position));
    }
    let Some(old) = old else {
        model.id = session.new_id();
        return session.put(Object::Model(Arc::new(model)));
    };
    if let ModelSource::Columns(_) = create.source {
        let shape = |model: &Model| model.training().map(|it| (it.options.clone(), it.columns.clone()));
        if shape(&old) != shape(&model) {
            return Err(error!(
                OBJECT_NOT_IN_PREREQUISITE_STATE,
                "replacing model \"{}\" would lose its weights", old.name
            )
            .with_hint("Give a query to train it on, or drop it first."));
        }
        model.weights.clone_from(&old.weights);
    }
    dependants::replace(session, &old, Model { id: old.id, ..model })
}

/// A deployment's scratch database runs no query, and fetches nothing.
fn make(session: &mut Session, create: &CreateModel, arguments: Arguments<'_>) -> Result<(Recipe, Option<Weights>)> {
    let (training, weights) = match &create.source {
        ModelSource::Files { place: written, position } => {
            OptionList::parameters(&create.options, &[])?;
            let place = Place::new(session, written).map_err(|error| error.at(*position))?;
            let weights = (!is_scratch(session)).then(|| place.fetch(session)).transpose();
            let weights =
                weights.map_err(|error| error.with_context(format!("loading the model from \"{written}\"")))?;
            return Ok((Recipe::Loaded(written.clone()), weights));
        }
        ModelSource::Columns(columns) => {
            let columns = columns.iter().map(|(name, ty)| Ok((&*name.name, session.resolve_type(ty)?)));
            (Training::new(Method::options(&create.options)?, &columns.collect::<Result<Vec<_>>>()?)?, None)
        }
        ModelSource::Query(query) => from_query(session, Method::options(&create.options)?, query, arguments)?,
    };
    Ok((Recipe::Trained(Box::new(training)), weights))
}

fn from_query(
    session: &mut Session,
    options: Vec<(String, String)>,
    query: &Sourced<Query>,
    arguments: Arguments<'_>,
) -> Result<(Training, Option<Weights>)> {
    let plan = |env: &Environment<'_>| weir_plan::plan_query(&query.node, env, arguments.parameters());
    let (mut training, weights) = train(session, options, plan, arguments)?;
    // One that has parameters, or writes, cannot be kept as a view is.
    let definition = session.bind(&[], |env| weir_plan::define_view(query, env)).ok();
    training.query = definition.map(|(definition, _)| definition).filter(|it| !view::reads_temporary(it));
    Ok((training, weights))
}

fn train(
    session: &mut Session,
    options: Vec<(String, String)>,
    plan: impl Fn(&Environment<'_>) -> Result<Statement>,
    arguments: Arguments<'_>,
) -> Result<(Training, Option<Weights>)> {
    let (plan, tables) = session.lock_plan(|session, expand| session.compile(expand, Style::Whole, &plan))?;
    plan.check_not_monitoring("CREATE MODEL")?;
    let columns = plan.columns.as_deref().unwrap_or_default().iter().map(|column| (&*column.name, column.ty));
    let training = Training::new(options, &Vec::from_iter(columns))?;
    if is_scratch(session) {
        return Ok((training, None));
    }
    let rows = session.open(&plan, tables, arguments.values.to_vec())?;
    training.run(session, rows).map(|weights| (training, weights))
}

/// The query runs with the rights of the model's owner.
fn retrain(session: &mut Session, name: &ObjectName, if_exists: bool) -> Result<()> {
    let Some(old) = named::find(session, KIND, name)?.and_then(|id| session.context.catalog.model(id)).cloned() else {
        return session.skip_or_fail(if_exists, named::missing(session, KIND, name).at(name.position));
    };
    let examples = old.examples(&session.context.catalog);
    let Some((known, query)) = old.training().zip(examples.as_ref().and_then(|view| view.definition())) else {
        let detail = match old.training() {
            Some(_) => "It was made without one that could run again, or what that read has been dropped.",
            None => "It was loaded, and not trained.",
        };
        return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "model \"{}\" has no query to train on", old.name)
            .with_detail(detail)
            .with_hint("Use CREATE OR REPLACE MODEL."));
    };
    let (training, weights) = session.maintaining(old.id, |session| {
        train(session, known.options.clone(), |env| weir_plan::plan_refresh(query, env), Arguments::default())
    })?;
    let weights = Some(weights.ok_or_else(no_rows)?);
    match session.lock_object(old.id, weir_storage::LockMode::AccessExclusive)? {
        Some(Object::Model(now)) if Arc::ptr_eq(&now, &old) => {}
        _ => return Err(error!(SERIALIZATION_FAILURE, "model \"{}\" has been changed meanwhile", old.name)),
    }
    let recipe = Recipe::Trained(Box::new(Training { query: known.query.clone(), ..training }));
    dependants::replace(session, &old, Model { recipe, weights, ..Model::clone(&old) })
}

fn is_scratch(session: &Session) -> bool {
    session.shared.links.original.get().is_some()
}

fn no_rows() -> Error {
    error!(INVALID_PARAMETER_VALUE, "the model cannot be trained: its query gives no row to learn from")
        .with_detail("A row counts only if its target and one of its other columns are not null.")
}

//! `sys.models`. What a model has learned tells of its rows, so that takes `SELECT`, and `EXECUTE` shows only the rest.

use weir_functions::Context;
use weir_storage::Row;
use weir_types::{Result, SqlState, Type, Value};

use super::{View, Writer, row};
use crate::catalog::{Model, Object, Recipe, WeightsOrigin};
use crate::session::Session;

pub const ID: u32 = 145;

#[rustfmt::skip]
pub const OF_SYS: &[View] = &[View {
    id: ID, name: "models", rows: models,
    columns: "schema text, name text, type text, state text, inputs text[], target text, labels text[], rows int8, \
        scores jsonb, coefficients jsonb, source text, revision text, architecture text, parameters int8, \
        stored_bytes int8, loaded bool, created timestamptz, definition text",
}];

fn models(session: &mut Session) -> Result<Vec<Row>> {
    let shown = session.context.catalog.models().filter(|model| session.is_shown(&Object::Model((*model).clone())));
    let rows = shown.map(|model| model_row(session, model));
    // One that has been dropped meanwhile has nothing left to show.
    rows.filter(|row| !row.as_ref().is_err_and(|error| error.code == SqlState::SERIALIZATION_FAILURE)).collect()
}

fn model_row(session: &Session, model: &Model) -> Result<Row> {
    let (context, training, weights) = (&session.context, model.training(), model.weights.as_ref());
    let may_read = context.catalog.may_follow(context.role(), model.id);
    let report = if may_read { model.report(context)? } else { None };
    let json = |json: Option<&serde_json::Value>| match json.filter(|json| !json.is_null()) {
        Some(json) => Value::parse(&json.to_string(), Type::Jsonb, context.locale()),
        None => Ok(Value::Null),
    };
    let list = |names: Vec<&str>| Value::from(Vec::from_iter(names.into_iter().map(Value::from)));
    let target = training.and_then(|it| it.option("target"));
    let inputs = training.map(|it| it.columns.iter().map(|(name, _)| &**name).filter(|name| Some(*name) != target));
    let (rows, labels, transformer) = match weights.map(|weights| &weights.origin) {
        Some(WeightsOrigin::Transformer { architecture, labels, parameters, commit, .. }) => {
            (None, Some(labels), Some((commit.as_deref(), &**architecture, *parameters as i64)))
        }
        Some(WeightsOrigin::Rows(rows)) if may_read => (Some(*rows as i64), report.as_ref().map(|it| &it.labels), None),
        _ => (None, None, None),
    };
    let source = if let Recipe::Loaded(place) = &model.recipe { Some(&**place) } else { None };
    let examples = model.examples(&context.catalog).filter(|_| may_read);
    Ok(row![
        &*model.schema,
        &*model.name,
        model.kind(),
        if weights.is_some() { "ready" } else { "untrained" },
        inputs.map_or(Value::Null, |names| list(names.collect())),
        target,
        labels.map_or(Value::Null, |labels| list(labels.iter().map(String::as_str).collect())),
        rows,
        json(report.as_ref().map(|it| &it.scores))?,
        json(report.as_ref().map(|it| &it.coefficients))?,
        source.filter(|_| may_read),
        transformer.and_then(|it| it.0),
        transformer.map(|it| it.1),
        transformer.map(|it| it.2),
        weights.map(|it| it.files.iter().map(|(_, size)| *size as i64).sum::<i64>()),
        weights.is_some_and(|it| it.slot.is_loaded()),
        weights.map_or(Value::Null, |it| Value::TimestampTz(it.created)),
        examples.and_then(|view| Writer::of(session).view(&view).ok()?),
    ])
}

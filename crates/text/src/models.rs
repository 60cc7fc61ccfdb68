//! `predict`, and what the labels of a model mean to `entities` and `sentiment`.

use weir_entity::{Entity, Kind};
use weir_functions::{Call, Context, Definition, Model, ModelUse, scalar};
use weir_types::{Result, Type, Value, error};

pub const FUNCTIONS: &[Definition] = &[scalar("predict(model text, inputs any...) -> text", predict)
    .sees_nulls()
    .uses_model(ModelUse::Prediction)
    .about("What a model gives for its inputs: for a classifier, a label, of the type that it was trained on.")
    .example("predict('topic', 'my card was stolen')", "card")];

/// Each label that tells a mood, with how good that is.
const MOODS: &[(&str, f64)] = &[
    ("very negative", -2.0),
    ("negative", -1.0),
    ("neg", -1.0),
    ("neutral", 0.0),
    ("neu", 0.0),
    ("mixed", 0.0),
    ("positive", 1.0),
    ("pos", 1.0),
    ("very positive", 2.0),
];

/// The entities that a model finds. CoNLL's class of all other names is no type that anyone could use.
pub(crate) fn names(model: &dyn Model, text: &str, context: &dyn Context) -> Result<Vec<Entity>> {
    let entity = |(bytes, class): (std::ops::Range<usize>, String)| {
        let kind = match class.to_lowercase().as_str() {
            "misc" => return None,
            "per" | "pers" => Kind::Person,
            "org" | "organisation" => Kind::Organization,
            "loc" | "location" | "gpe" | "fac" => Kind::Place,
            other => Kind::named(other),
        };
        // A date or an amount has a form of its own, which only the patterns give.
        let is_name = matches!(kind, Kind::Person | Kind::Organization | Kind::Place | Kind::Own(_));
        let normalized = is_name.then(|| Vec::from_iter(text[bytes.clone()].split_whitespace()).join(" "));
        Some(Entity { kind, bytes, normalized })
    };
    Ok(model.spans(text, context)?.into_iter().filter_map(entity).collect())
}

/// From -1 to 1: the mean of the labels' moods, weighed by their chances. `None` for a text that is blank.
pub(crate) fn sentiment(model: &dyn Model, text: &str, context: &dyn Context) -> Result<Option<f64>> {
    let chances = model.chances(text, context)?;
    if chances.is_empty() {
        return Ok(None);
    }
    let mood = |(label, _): &(String, f64)| {
        mood(label, chances.len()).ok_or_else(|| {
            error!(WRONG_OBJECT_TYPE, "model \"{}\" does not tell sentiment", model.schema_and_name().1)
                .with_detail(format!("Its label \"{label}\" is not positive, negative, neutral or a count of stars."))
                .with_hint("Use predict for its labels.")
        })
    };
    let moods = chances.iter().map(mood).collect::<Result<Vec<_>>>()?;
    let extreme = moods.iter().fold(f64::MIN_POSITIVE, |most, mood| most.max(mood.abs()));
    let mean: f64 = moods.iter().zip(&chances).map(|(mood, (_, chance))| mood / extreme * chance).sum();
    Ok(Some(mean.clamp(-1.0, 1.0)))
}

fn predict(a: &[Value], call: &Call) -> Result<Value> {
    let Some(model) = call.model(a)? else { return Ok(Value::Null) };
    let prediction = model.predict(&a[1..], call.context)?;
    // With a name that is computed, the result is text whatever the model.
    Ok(match prediction {
        Value::Null | Value::Text(_) => prediction,
        other if call.ty == Type::Text => other.to_text(call.context.locale()).into(),
        other => other,
    })
}

/// With 0 for neutral. Labels that are only numbered go from worst to best, if there are two or three.
fn mood(label: &str, labels: usize) -> Option<f64> {
    let label = label.to_lowercase().replace(['_', '-'], " ");
    let place = match label.split_once(' ') {
        Some(("label", number)) if labels <= 3 => number.parse().ok(),
        Some((stars, "star" | "stars")) => stars.parse::<usize>().ok()?.checked_sub(1),
        _ => return MOODS.iter().find(|(known, _)| *known == label).map(|(_, mood)| *mood),
    };
    place.map(|place| place as f64 - (labels - 1) as f64 / 2.0)
}

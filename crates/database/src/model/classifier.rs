//! `type = 'text_classifier'`: the columns of a query as the texts and labels that `weir_classify` knows.

use std::borrow::Cow;

use serde_json::json;
use weir_classify::{Classifier, Examples, Untrainable};
use weir_functions::ModelSignature;
use weir_text::TextHost;
use weir_types::{Category, Crew, Error, Locale, Reservation, Result, SqlState, Type, Value, error};

use super::method::{Learner, Method, Predictor, Report};
use crate::catalog::Training;

pub(super) const METHOD: Method =
    Method { name: "text_classifier", options: &["target"], column, signature, start, read };

struct Gathering {
    examples: Examples,
    target: usize,
    memory: Reservation,
    crew: Crew,
}

/// A label keeps its type if its text reads back alike under any settings.
fn column(name: &str, ty: Type, is_target: bool) -> Result<Type> {
    match ty {
        Type::Bool | Type::Int2 | Type::Int4 | Type::Int8 | Type::Uuid if is_target => Ok(ty),
        _ if is_target || matches!(ty.category(), Category::String | Category::Unknown) => Ok(Type::Text),
        _ => {
            Err(error!(DATATYPE_MISMATCH, "a text_classifier learns from text, and column \"{name}\" is of type {ty}")
                .with_hint("Leave the column out of the query, or cast it to text."))
        }
    }
}

fn signature(training: &Training) -> ModelSignature {
    let result = training.target().map_or(Type::Text, |at| training.columns[at].1);
    ModelSignature { inputs: vec![Type::Text; training.columns.len() - 1], result }
}

fn start(training: &Training, crew: Crew) -> Box<dyn Learner> {
    let (target, memory) = (training.target().unwrap_or_default(), crew.budget.reservation());
    Box::new(Gathering { examples: Examples::default(), target, memory, crew })
}

fn read(bytes: &[u8]) -> Result<Box<dyn Predictor>> {
    let classifier = Classifier::from_bytes(bytes)
        .map_err(|cause| error!(DATA_CORRUPTED, "the model cannot be read: {cause}").with_hint("Train it again."))?;
    Ok(Box::new(classifier))
}

impl Learner for Gathering {
    fn push(&mut self, row: &[Value]) -> Result<bool> {
        let (label, texts) = (&row[self.target], row[..self.target].iter().chain(&row[self.target + 1..]));
        let Some(text) = joined(texts).filter(|_| !label.is_null()) else { return Ok(false) };
        self.examples.push(&text, &label.to_text(&Locale::default()));
        self.memory.fit(self.examples.bytes()).map(|()| true)
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        let host = TextHost::new(&self.crew);
        let trained = match Classifier::train(self.examples, &host) {
            Err(Untrainable::Stopped) => host.outcome(Err(weir_classify::Stopped))?,
            Err(why @ Untrainable::TooManyClasses(_)) => {
                return Err(untrainable(SqlState::PROGRAM_LIMIT_EXCEEDED, why));
            }
            trained => trained.map_err(|why| untrainable(SqlState::INVALID_PARAMETER_VALUE, why))?,
        };
        Ok(trained.to_bytes())
    }
}

impl Predictor for Classifier {
    fn predict(&self, inputs: &[Value], result: Type) -> Result<Value> {
        match joined(inputs.iter()).and_then(|text| Classifier::predict(self, &text)) {
            None => Ok(Value::Null),
            Some(label) if result == Type::Text => Ok(label.into()),
            Some(label) => Value::parse(label, result, &Locale::default()),
        }
    }

    fn report(&self) -> Report {
        let terms = |terms: &[(String, f32)]| {
            serde_json::Value::from_iter(terms.iter().map(|(term, weight)| (term, rounded(*weight))))
        };
        let classes = || self.classes().iter();
        let each = classes().map(|class| {
            let (precision, recall) = (class.precision.map(rounded), class.recall.map(rounded));
            (&class.label, json!({"rows": class.rows, "precision": precision, "recall": recall}))
        });
        let scores = self.scores().map(|scores| {
            json!({
                "rows": scores.rows, "accuracy": rounded(scores.accuracy), "macro_f1": rounded(scores.macro_f1),
                "labels": serde_json::Value::from_iter(each),
            })
        });
        Report {
            labels: classes().map(|class| class.label.clone()).collect(),
            coefficients: classes().map(|class| (&class.label, terms(&class.terms))).collect(),
            scores: scores.into(),
        }
    }

    fn bytes(&self) -> usize {
        Classifier::bytes(self)
    }
}

/// One line for each that is not null. `None` if all are.
fn joined<'a>(texts: impl Iterator<Item = &'a Value>) -> Option<Cow<'a, str>> {
    texts.filter_map(Value::as_str).map(Cow::Borrowed).reduce(|before, next| before + "\n" + next)
}

fn rounded(number: f32) -> f64 {
    (f64::from(number) * 1e4).round() / 1e4
}

fn untrainable(code: SqlState, why: Untrainable) -> Error {
    Error::new(code, format!("the model cannot be trained: {why}"))
}

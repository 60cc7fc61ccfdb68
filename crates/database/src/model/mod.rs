//! Models: keeping their weights, and running them for functions.
//!
//! Weights are rows of a table, so the log, checkpoints and transactions treat them as any others, and nothing outside the
//! data folder is ever needed again. The form that computes is made from those rows at its first use.
//!
//! | file | job |
//! |---|---|
//! | `stored` | files as rows of a table |
//! | `slot` | the form that computes: made once, and freed when its model goes |
//! | `method`, `classifier` | the types of model that are trained from a query; one of them |
//! | `pretrained` | fetching a transformer from a hub or a folder |

mod classifier;
pub mod method;
pub mod pretrained;
mod slot;
mod stored;

use std::ops::Range;
use std::sync::Arc;

use weir_functions::{Context, ModelSignature, ModelUse};
use weir_link::model::{Transformer, Work};
use weir_types::{Budget, Error, Result, Type, Value, error};

use self::method::{Method, Report};
use self::slot::{Loaded, Runnable};
pub use self::slot::{Models, Slot};
use crate::catalog::Model;

impl weir_functions::Model for Model {
    fn id(&self) -> u32 {
        self.id.0
    }

    fn schema_and_name(&self) -> (&str, &str) {
        (&self.schema, &self.name)
    }

    fn edition(&self) -> u32 {
        self.weights.as_ref().map_or(0, |weights| weights.table.0)
    }

    fn signature(&self, purpose: ModelUse) -> Result<ModelSignature> {
        let (wanted, hint) = match (self.training(), self.labels_words(), purpose) {
            (Some(training), _, ModelUse::Prediction) => return Ok((Method::of(training)?.signature)(training)),
            (Some(_), ..) => ("a transformer", "Use predict."),
            (_, Some(true), ModelUse::Prediction | ModelUse::Chances) => ("one that labels texts", "Use entities."),
            (_, Some(false), ModelUse::Spans) => ("one that labels words", "Use sentiment or predict."),
            _ => return Ok(ModelSignature { inputs: vec![Type::Text], result: Type::Text }),
        };
        Err(error!(WRONG_OBJECT_TYPE, "model \"{}\" is a {}, not {wanted}", self.name, self.kind()).with_hint(hint))
    }

    fn predict(&self, inputs: &[Value], context: &dyn Context) -> Result<Value> {
        let loaded = self.loaded(context)?;
        let ModelSignature { inputs: wanted, result } = &loaded.signature;
        // The binder could not test them if the model's name is computed.
        let fits = |(given, ty): (&Value, &Type)| given.is_null() || given.as_str().is_some() == (*ty == Type::Text);
        if inputs.len() != wanted.len() || !inputs.iter().zip(wanted).all(fits) {
            let types = Vec::from_iter(wanted.iter().map(Type::to_string)).join(", ");
            return Err(error!(DATATYPE_MISMATCH, "model \"{}\" takes ({types})", self.name));
        }
        match (&loaded.runnable, inputs.first().and_then(Value::as_str)) {
            (Runnable::Trained(predictor), _) => predictor.predict(inputs, *result),
            (Runnable::Transformer(_), None) => Ok(Value::Null),
            (Runnable::Transformer(_), Some(text)) => {
                let likeliest = self.chances(text, context)?.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1));
                Ok(likeliest.map(|(label, _)| label).into())
            }
        }
    }

    fn spans(&self, text: &str, context: &dyn Context) -> Result<Vec<(Range<usize>, String)>> {
        self.transform(context, |transformer, work| transformer.spans(text, work))
    }

    fn chances(&self, text: &str, context: &dyn Context) -> Result<Vec<(String, f64)>> {
        self.transform(context, |transformer, work| {
            Ok(transformer.labels().iter().cloned().zip(transformer.chances(text, work)?).collect())
        })
    }
}

impl Model {
    /// What a trained model has learned. It is loaded for that.
    pub fn report(&self, context: &dyn Context) -> Result<Option<Report>> {
        if self.training().is_none() || self.weights.is_none() {
            return Ok(None);
        }
        match &self.loaded(context)?.runnable {
            Runnable::Trained(predictor) => Ok(Some(predictor.report())),
            Runnable::Transformer(_) => Ok(None),
        }
    }

    fn loaded(&self, context: &dyn Context) -> Result<Arc<Loaded>> {
        let untrained = || {
            error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "model \"{}\" has not been trained", self.name)
                .with_hint("Train it with ALTER MODEL ... RETRAIN, or with CREATE OR REPLACE MODEL.")
        };
        self.weights.as_ref().ok_or_else(untrained)?.slot.loaded(self, context.interrupt())
    }

    fn transform<T>(&self, context: &dyn Context, run: impl FnOnce(&dyn Transformer, Work) -> Result<T>) -> Result<T> {
        let loaded = self.loaded(context)?;
        let Runnable::Transformer(transformer) = &loaded.runnable else {
            return Err(Error::internal("a model is no transformer"));
        };
        let memory = &mut context.budget().cloned().unwrap_or_else(Budget::unlimited).reservation();
        run(&**transformer, Work { interrupt: context.interrupt(), memory })
    }
}

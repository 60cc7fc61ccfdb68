//! Built-in functions that use a model, which their parameter `model` names.
//!
//! A name that is a plain string is looked up by the binder, which puts the model itself into the call. Such a call is
//! immutable and needs no connection, so any engine and any live view can run it. With any other name the call is
//! stable, and asks its connection each time.

use std::ops::Range;
use std::sync::Arc;

use weir_types::{Result, Type, Value};

use crate::{Arguments, Call, Context, Function, FunctionRef, Volatility};

const PARAMETER: &str = "model";

/// What a function wants of its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelUse {
    /// The function's further arguments are the model's inputs, and its result is the model's.
    Prediction,
    Spans,
    Chances,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModelSignature {
    pub inputs: Vec<Type>,
    pub result: Type,
}

/// A model of the catalog, as one transaction sees it. It never changes.
pub trait Model: Send + Sync {
    fn id(&self) -> u32;
    fn schema_and_name(&self) -> (&str, &str);
    /// Changes whenever its results may.
    fn edition(&self) -> u32;
    /// Fails if it is of a kind that cannot be used so.
    fn signature(&self, purpose: ModelUse) -> Result<ModelSignature>;

    fn predict(&self, inputs: &[Value], context: &dyn Context) -> Result<Value>;
    /// The stretches of a text that it gives a class, in order, by their bytes.
    fn spans(&self, text: &str, context: &dyn Context) -> Result<Vec<(Range<usize>, String)>>;
    /// Each label with its chance. There are none for a text that is blank.
    fn chances(&self, text: &str, context: &dyn Context) -> Result<Vec<(String, f64)>>;
}

impl Function {
    /// The place of the parameter that names a model, and what for.
    pub fn model_parameter(&self) -> Option<(usize, ModelUse)> {
        let purpose = self.model_use?;
        Some((self.parameters.iter().position(|parameter| parameter.name == PARAMETER)?, purpose))
    }

    pub(crate) fn model_edition(&self) -> Option<(u32, u32)> {
        self.model.as_ref().map(|model| (model.id(), model.edition()))
    }
}

impl FunctionRef {
    /// This overload as it is called with a model, or with a name that only a run will tell.
    pub fn with_model(&self, model: Option<Arc<dyn Model>>) -> FunctionRef {
        let volatility = if model.is_some() { self.volatility } else { self.volatility.max(Volatility::Stable) };
        Function { model, volatility, ..Function::clone(self) }.into()
    }
}

impl Call<'_> {
    /// The one that the arguments name. `None` if that argument is null.
    pub fn model(&self, arguments: &[Value]) -> Result<Option<Arc<dyn Model>>> {
        match (&self.function.model, self.function.model_parameter()) {
            (None, Some((place, purpose))) if !arguments.value(place)?.is_null() => {
                let model = self.context.model(arguments.text(place)?)?;
                model.signature(purpose).map(|_| Some(model))
            }
            (bound, _) => Ok(bound.clone()),
        }
    }
}

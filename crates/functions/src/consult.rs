//! Built-in functions that consult a table which an argument names, as `cleanse_address` does its `reference`.
//!
//! Such a function says which columns it reads, and how to make a **digest** of their rows: an index of its own design.
//! The connection does the rest. It reads the table as a query would, and keeps the digest while the rows stay the same.
//! The body then asks [`Call::digest`].
//!
//! A call that names no table is an ordinary one. Any other needs a connection, so it is planned as a user's function is.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use weir_types::{Error, Interrupt, Named, Result, Type, Value, error};

use crate::{Body, Call, Function, FunctionRef, Registry, RoutineCall, Volatility};

/// The ids under which they are called. No object of the catalog has one.
const IDS: Range<u32> = 14_900..14_990;

/// One parameter that names a table. Its type is `regclass`, and its default null.
pub struct Consultation {
    pub parameter: &'static str,
    /// Each is cast to its type, or is null if the table lacks it.
    pub columns: &'static [(&'static str, Type)],
    /// The table must have one of these.
    pub needs: &'static [&'static str],
    /// Names that stand for no table, but for something of the function's own. As a `regclass`, each has its place in
    /// this list for its id, from 1, which is the id of no relation.
    pub built_in: &'static [&'static str],
    pub start: fn() -> Box<dyn Digester>,
}

pub type Digest = Arc<dyn Any + Send + Sync>;

/// Makes a digest, which must not depend on the order of the rows.
pub trait Digester {
    fn push(&mut self, row: &[Value]) -> Result<()>;

    /// What it holds, and may yet need to finish.
    fn bytes(&self) -> usize;

    /// Gives the digest and its size.
    fn finish(self: Box<Self>, interrupt: &Interrupt) -> Result<(Digest, usize)>;
}

impl Consultation {
    /// The argument for a built-in name.
    pub fn built_in_value(&self, name: &str) -> Option<Value> {
        let place = self.built_in.iter().position(|known| *known == name)?;
        Some(Named::new(place as u32 + 1, name).into())
    }

    /// The built-in name that an argument gives.
    pub fn built_in_named(&self, argument: &Value) -> Option<&'static str> {
        self.built_in.get((argument.as_named()?.number() as usize).checked_sub(1)?).copied()
    }

    /// The id of the table that an argument names.
    pub fn table(&self, argument: &Value) -> Option<u32> {
        argument.as_named().filter(|_| self.built_in_named(argument).is_none()).map(Named::number)
    }

    pub fn check_columns(&self, table: &str, has: impl Fn(&str) -> bool) -> Result<()> {
        if self.needs.iter().any(|name| has(name)) {
            return Ok(());
        }
        let (parameter, needs) = (self.parameter, self.needs.join(", "));
        let names = Vec::from_iter(self.columns.iter().map(|(name, _)| *name)).join(", ");
        Err(error!(UNDEFINED_COLUMN, "{parameter} \"{table}\" must have one of the columns {needs}")
            .with_hint(format!("Its columns are found by their names: {names}. A view can give them those.")))
    }
}

impl RoutineCall {
    /// Whether it is of such a function, and not of a user's.
    pub fn consults(self) -> bool {
        IDS.contains(&self.id)
    }
}

impl Function {
    /// Each with the place of its parameter.
    pub fn consultations(&self) -> impl Iterator<Item = (usize, &'static Consultation)> {
        let place = |name| self.parameters.iter().position(|parameter| parameter.name == name);
        self.consults.iter().filter_map(move |it| Some((place(it.parameter)?, it)))
    }

    /// Whether this is a call that names a table.
    pub fn is_consulting(&self) -> bool {
        self.routine().is_some_and(RoutineCall::consults)
    }

    /// Whether this call leaves the parameter to its default.
    pub fn omits(&self, place: usize) -> bool {
        self.omitted >> place & 1 == 1
    }
}

impl Registry {
    /// The function as a plan calls it once a table is named. It takes an argument for every parameter.
    pub fn consulting(&self, function: &Function) -> Result<FunctionRef> {
        let is_it = |(_, it): &(u32, &FunctionRef)| it.name == function.name && it.parameters == function.parameters;
        let (id, found) =
            self.consultants().find(is_it).ok_or_else(|| Error::internal("a function consults nothing"))?;
        let body = Body::Routine(RoutineCall { id, kind: found.kind(), volatility: Volatility::Stable });
        Ok(Function { body, model: function.model.clone(), ..Function::clone(found) }.into())
    }

    /// All such functions, each with its id. They are stable, and are for the connection to call.
    pub fn consultants(&self) -> impl Iterator<Item = (u32, &FunctionRef)> {
        IDS.zip(&self.consultants)
    }
}

impl Call<'_> {
    /// That of the table which the argument at this place names. `None` if it is null.
    pub fn digest<T: Any + Send + Sync>(&self, arguments: &[Value], place: usize) -> Result<Option<Arc<T>>> {
        if arguments.get(place).is_none_or(Value::is_null) {
            return Ok(None);
        }
        let digest =
            self.context.digest(place).ok_or_else(|| Error::unsupported("consulting a table outside a connection"))?;
        digest.downcast().map(Some).map_err(|_| Error::internal("a digest is of another kind"))
    }
}

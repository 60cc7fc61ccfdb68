//! Values that compare as a number and print as a name: the labels of enums, and the object identifier types.

use std::any::Any;
use std::sync::Arc;

use crate::search::built_in_name;
use crate::{Text, Value};

/// It carries its name, so that it can be printed, stored and recovered with no catalog at hand.
#[derive(Clone, Debug)]
pub struct Named(Arc<(u32, Text, Option<Meaning>)>);

/// What an object is, for code that runs with no catalog. It is not stored, and makes no difference to the value.
pub type Meaning = Arc<dyn Any + Send + Sync>;

/// The kind of object that an object identifier type names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reg {
    Class,
    Type,
    Proc,
    Procedure,
    Namespace,
    Role,
    Oper,
    Operator,
    Collation,
    /// These two are of text search.
    Config,
    Dictionary,
}

impl Named {
    pub fn new(number: u32, name: impl Into<Text>) -> Named {
        Named(Arc::new((number, name.into(), None)))
    }

    pub fn with_meaning(number: u32, name: impl Into<Text>, meaning: Option<Meaning>) -> Named {
        Named(Arc::new((number, name.into(), meaning)))
    }

    /// With its name if that needs no catalog.
    pub(crate) fn of(kind: Reg, oid: u32) -> Named {
        built_in_name(kind, oid).map_or_else(|| Named::bare(oid), |name| Named::new(oid, name))
    }

    /// An object id that names nothing.
    pub fn bare(oid: u32) -> Named {
        if oid == 0 { Named::new(0, "-") } else { Named::new(oid, oid.to_string()) }
    }

    pub fn number(&self) -> u32 {
        self.0.0
    }

    pub fn name(&self) -> &str {
        &self.0.1
    }

    pub fn meaning(&self) -> Option<&Meaning> {
        self.0.2.as_ref()
    }

    pub(crate) fn heap_size(&self) -> usize {
        size_of_val(&*self.0) + self.name().len()
    }
}

impl From<Named> for Value {
    fn from(named: Named) -> Value {
        Value::Named(named)
    }
}

//! Values that compare as a number and print as a name: the labels of enums, and the object identifier types.

use std::sync::Arc;

use crate::{Text, Value};

/// It carries its name, so that it can be printed, stored and recovered with no catalog at hand.
#[derive(Clone, Debug)]
pub struct Named(Arc<(u32, Text)>);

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
}

impl Named {
    pub fn new(number: u32, name: impl Into<Text>) -> Named {
        Named(Arc::new((number, name.into())))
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

    pub(crate) fn heap_size(&self) -> usize {
        size_of::<(u32, Text)>() + self.name().len()
    }
}

impl From<Named> for Value {
    fn from(named: Named) -> Value {
        Value::Named(named)
    }
}

//! Table functions that read whole relations, and only then give their rows.
//!
//! An engine starts one with [`Function::sink`], hands it the rows of each relation in turn, and then reads its result.

use weir_types::{Crew, Error, Field, Result, Value};

use crate::{Body, Definition, Function, RowSource};

/// Is given the values of the arguments that are not relations, and the columns of those that are.
pub type RelationalBody = fn(&[Value], &[Vec<Field>], Crew) -> Result<Box<dyn RowSink>>;

pub trait RowSink {
    /// `relation` counts from 0, and never goes back. The caller checks for interrupts.
    fn add(&mut self, relation: usize, row: &[Value]) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<Box<dyn RowSource>>;
}

/// The signature lists the relations too, and the binder decides which other arguments the body gets.
pub const fn relational(signature: &'static str, body: RelationalBody) -> Definition {
    Definition::new(signature, Body::Relational(body)).sees_nulls().stable()
}

impl Function {
    pub fn sink(&self, arguments: &[Value], relations: &[Vec<Field>], crew: Crew) -> Result<Box<dyn RowSink>> {
        let Body::Relational(body) = self.body else {
            return Err(Error::internal(format!("{} is given a relation, but takes none", self.name)));
        };
        body(arguments, relations, crew)
    }
}

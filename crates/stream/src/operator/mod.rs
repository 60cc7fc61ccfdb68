//! The operators, one to a file. To add one, write its file and give it its arm in the compiler.

mod aggregate;
mod filter;
mod group;
mod join;
mod project;
mod scan;
mod union;
mod values;

use weir_types::{Reservation, Result};

pub use self::{aggregate::aggregate, filter::filter, join::join, project::project};
pub use self::{scan::scan, union::union, values::values};
use crate::circuit::{Inputs, Run};
use crate::rows::Weight;
use crate::stored::{Reader, Writer};

/// Takes the row that is in the frame, and leaves its slots as they are.
pub type Emit<'a> = &'a mut dyn FnMut(&mut Run, Weight) -> Result<()>;

pub trait Operator: Send {
    /// Steps the operator's inputs, and emits how its own output changes. It never takes a row back more often than it
    /// has emitted it, even for a moment.
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()>;

    /// Writes the state of the operator's inputs, then its own.
    fn save(&self, out: &mut Writer);

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()>;
}

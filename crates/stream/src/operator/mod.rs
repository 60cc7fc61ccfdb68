//! The operators, one to a file. To add one, write its file and give it its arm in the compiler.

mod aggregate;
mod collected;
mod common;
mod consulting;
mod dependent;
mod expiry;
mod filter;
mod folding;
mod functions;
mod gate;
mod group;
mod grouping_sets;
mod hops;
mod join;
mod lateral;
mod lookup;
mod matching;
mod moving;
mod order_statistic;
mod project;
mod ranked;
mod recall;
mod scan;
mod sessions;
mod set_operation;
mod subquery;
mod union;
mod values;
mod window;

use weir_types::{Reservation, Result};

pub use self::common::Common;
pub use self::consulting::consulting;
pub use self::dependent::{correlate, entries};
pub use self::moving::{MovingTest, moving};
pub use self::project::{extend, project};
pub use self::ranked::{Cut, limit, ranked};
pub use self::values::{nothing, values};
pub use self::{aggregate::aggregate, filter::filter, functions::functions, grouping_sets::grouping_sets};
pub use self::{gate::gated, hops::time_windows, lookup::lookup, recall::recall};
pub use self::{join::join, lateral::over_one_row, scan::scan, set_operation::set_operation};
pub use self::{subquery::subquery, union::union, window::window};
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

//! Lineage: which columns are computed from which, by views, dataflows, jobs, sources and sinks.
//!
//! Nothing is stored or recorded. Each time that someone asks, the definitions are bound against the catalog as the
//! transaction sees it, so the answer cannot go stale, takes no lock, and is there before a job's first run.
//!
//! Each **maker** of data gets a [`Survey`], which traces its statements into a [`flow::Flow`] and then reads the edges
//! off that. A new kind of maker needs a function that hands its statements, or just its writes, to a survey.
//!
//! | file | job |
//! |---|---|
//! | `makers` | views, dataflows and jobs |
//! | `pipes` | sources and sinks |
//! | `survey`, `flow` | what names mean for one maker; what feeds what within it |
//! | `statement`, `named` | statements, also those that create tables or cannot be bound yet |
//! | `routine`, `program` | calls of users' functions and procedures; bodies in PL/pgSQL |
//! | `walk` | from one relation or column to the end |
//! | `reach` | the relations that each step reads and writes |

mod flow;
mod makers;
mod named;
mod pipes;
mod program;
mod reach;
mod routine;
mod statement;
mod survey;
mod walk;

use std::collections::BTreeSet;

use weir_types::{Reservation, Result, Text};

pub use self::reach::{Reach, Reaches};
use self::survey::Survey;
pub use self::walk::Direction;
use crate::database::Shared;
use crate::session::SessionContext;
use crate::stack;

/// The edges that one role may see.
pub struct Lineage {
    pub edges: BTreeSet<Edge>,
    memory: Reservation,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub target: Place,
    pub source: Place,
    /// The kind and the name of the maker.
    pub via: Text,
    pub step: Option<Text>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// A relation as a `regclass` would show it, or a pattern of paths.
    pub relation: Text,
    /// `None` for its rows as such, or for columns that are not known yet.
    pub column: Option<Text>,
}

impl Lineage {
    pub fn of(context: &SessionContext, shared: &Shared) -> Result<Lineage> {
        let mut lineage = Lineage { edges: BTreeSet::new(), memory: shared.budget.reservation() };
        stack::deep(|| makers::survey_all(context, shared, &mut lineage))?;
        Ok(lineage)
    }

    fn add(&mut self, edge: Edge) -> Result<()> {
        // For its place in the tree, its names, and the row or the index that is made of it.
        const BYTES: usize = 4 * size_of::<Edge>();
        if self.edges.insert(edge) { self.memory.grow(BYTES) } else { Ok(()) }
    }
}

//! Text analysis and search, as SQL functions. The work is done in the crates beneath, which know nothing of SQL.

mod cluster;
mod documents;
mod entities;
mod facts;
mod host;
mod language;
mod models;
mod sentiment;
mod snippet;
pub mod tsearch;

use weir_functions::{Definition, Registry};
use weir_types::Result;

pub use host::TextHost;
pub use language::language_argument;
pub use weir_document::text as extract_document;

/// The families that PostgreSQL lacks, so that a user's function of the same name hides one of theirs.
const OWN: &[&[Definition]] = &[
    documents::FUNCTIONS,
    cluster::FUNCTIONS,
    entities::FUNCTIONS,
    facts::FUNCTIONS,
    language::FUNCTIONS,
    models::FUNCTIONS,
    sentiment::FUNCTIONS,
    snippet::FUNCTIONS,
];

pub fn register(registry: &mut Registry) -> Result<()> {
    tsearch::FAMILIES.iter().try_for_each(|family| registry.define(family))?;
    OWN.iter().try_for_each(|family| registry.define_own(family))
}

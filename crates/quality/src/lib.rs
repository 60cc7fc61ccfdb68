//! Cleansing and matching, as SQL functions. The work is done in the crates beneath, which know nothing of SQL.

mod address;
mod compared;
mod contact;
mod distance;
mod duplicates;
mod golden;
mod host;

use weir_functions::{Definition, Registry};
use weir_types::Result;

pub use compared::{check_column_count, check_threshold, compared_column, kind_named, score_value, with_texts};
pub use host::MatchingHost;

/// The families that PostgreSQL lacks, so that a user's function of the same name hides one of theirs.
const OWN: &[&[Definition]] =
    &[address::FUNCTIONS, contact::FUNCTIONS, distance::FUNCTIONS, duplicates::FUNCTIONS, golden::FUNCTIONS];

pub fn register(registry: &mut Registry) -> Result<()> {
    OWN.iter().try_for_each(|family| registry.define_own(family))
}

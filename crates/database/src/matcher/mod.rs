//! Matchers: the clusters of a table's rows, kept current, and the questions that can be asked of them.
//!
//! A matcher is a relation of `key`, `cluster` and `score`, which a hidden pipe writes. That pipe reads two streams, the
//! table's changes and people's decisions, and commits its place in both with the rows. All that is in memory is the
//! **roster**, the engine's index of the table. It is only a hint: the table says what is true, and whoever misses the
//! roster builds it again.
//!
//! | module | job |
//! |---|---|
//! | `subject` | a matcher's definition, with the stored tables behind it |
//! | `learned`, `decisions` | what it stores besides its rows |
//! | `roster`, `shelf` | the index; when it is built again, and by whom |
//! | `keeper`, `touched`, `clusters` | the worker's step; which rows a change can move; naming and writing their clusters |
//! | `search`, `side` | the rows of one snapshot that are like a record, whatever the roster lacks |
//! | `inquiry`, `doubts` | `find_matches` and `doubtful_matches`; the pairs near the threshold |

mod clusters;
pub mod decisions;
mod doubts;
mod inquiry;
mod keeper;
mod learned;
mod roster;
mod search;
mod shelf;
mod side;
mod subject;
mod touched;

use weir_plan::ObjectId;
use weir_storage::Position;
use weir_types::{Error, SqlState};

pub use self::inquiry::answer;
pub use self::learned::Learned;
pub use self::search::Unshared;
pub use self::shelf::Shelf;
use crate::Severity;
use crate::catalog::Pipe;
use crate::pipe::Method;
use crate::session::Session;

/// Its definition is checked by its own DDL.
pub static METHOD: Method =
    Method { options: &[], fixed: &[], prepare: |_, _, _| Ok(()), run: keeper::run, discard: None };

/// The keeper's inputs.
pub const CHANGES: usize = 0;
const DECISIONS: usize = 1;
/// The keeper's options. The second counts how often it has been told to learn again.
pub const THRESHOLD: &str = "threshold";
pub const TRAINING: &str = "training";
/// The relation's first indexes are on its key and on its cluster.
pub const OWN_INDEXES: usize = 2;

pub fn threshold(keeper: &Pipe) -> f64 {
    keeper.options.text(THRESHOLD).and_then(|text| text.parse().ok()).unwrap_or(weir_matching::THRESHOLD)
}

pub fn training(keeper: &Pipe) -> i64 {
    keeper.options.text(TRAINING).and_then(|text| text.parse().ok()).unwrap_or(0)
}

/// Follows a commit that has changed a matcher, so that the next statement sees the outcome. It cannot fail any more.
pub fn await_commit(session: &mut Session, keeper: ObjectId, position: Position) {
    // Background work has no client to show it to.
    if session.peer.is_lane() {
        return;
    }
    let failure = session.shared.pipes.await_position(keeper, position, &session.context.interrupt);
    session.observe(session.shared.store.committed());
    let catalog = &session.context.catalog;
    if let Some((error, keeper)) = failure.zip(catalog.pipe(keeper)) {
        let message = format!("matcher \"{}\" has failed: {}", catalog.bare_name(keeper.end), error.message);
        let warning = Error::new(SqlState::WARNING, message).with_hint("ALTER MATCHER ... RESUME tries again.");
        session.report(Severity::Warning, warning);
    }
}

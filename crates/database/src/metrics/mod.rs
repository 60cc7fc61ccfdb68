//! The server's counters, and the metrics that `sys.metrics` and Prometheus are both given.
//!
//! Nothing is counted twice over. Statements are counted by their connection, the log by storage, and each object by
//! whatever runs it. A reading adds those up, so all of the cost is the reader's.
//!
//! | file | job |
//! |---|---|
//! | `tally` | what one connection counts |
//! | `histogram` | the buckets of durations |
//! | `traffic` | HTTP requests and failed logins |
//! | `server`, `objects` | the readings of the server as a whole, and of each object that the role may see |
//! | `family` | a reading, and its text for Prometheus |

mod family;
mod histogram;
mod objects;
mod server;
mod tally;
mod traffic;

pub use family::{Family, METRICS_CONTENT_TYPE, exposition};
pub use tally::{Kind, Tally};
pub use traffic::Traffic;
use weir_types::Result;

use crate::session::Session;

/// All that the current role may see.
pub fn read(session: &mut Session) -> Result<Vec<Family>> {
    let mut families = server::read(&session.shared);
    families.extend(objects::read(session)?);
    Ok(families)
}

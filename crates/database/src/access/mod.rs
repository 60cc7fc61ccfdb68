//! Who a connection is, and the checks on what it does. `ddl::access` has the statements that change rights.
//!
//! | what | is checked |
//! |---|---|
//! | a query or a write | once, as its plan is made for the role (`needs`); a cached plan remembers the verdict |
//! | any other statement | before it takes a lock (`gate`), by a match that lists every kind |
//! | a schema's `USAGE` and `CREATE` | where a name is looked up or claimed |
//! | a sequence, a signal | at each call |

mod gate;
mod identity;
mod needs;
mod refusal;
mod secrecy;
mod token;
mod verifier;

pub use gate::guarded;
pub use refusal::{denied, not_owner};
pub use secrecy::{masked_statement, quoted_query, without_credentials, without_password};
pub use token::{TokenLogin, log_in as log_in_by_token, mint as mint_token};
pub use verifier::Verifier;

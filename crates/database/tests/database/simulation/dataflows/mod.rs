//! Whatever the crash, a dataflow's tables end as they do in a run with none.
//!
//! `script` builds what a client does, `scenes` has the scripts, and `ordeal` plays each twice: once in peace, and once
//! through crashes. `moments` has the cases that chance would seldom find, and `rivals` clients that fight for rows.

mod moments;
mod ordeal;
mod rivals;
mod scenes;
mod script;

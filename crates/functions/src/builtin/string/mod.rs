//! Functions of `text` and `bytea`. Places in a text count characters from 1, and letters are Unicode's.

pub mod binary;
pub mod bits;
pub mod edit;
pub mod encoding;
pub mod format;
pub mod inspect;
pub mod like;
pub mod regexp;
pub mod similar;
pub mod slice;
pub mod unicode;

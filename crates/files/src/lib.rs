//! Users' files: finding out how they were saved, reading them as columns, and writing them. It knows no SQL.
//!
//! Files are read twice. The first pass makes a [`Survey`]: how each file is laid out, and what every value of each
//! column could be. So a type holds for the whole of a file, which may be larger than memory. The second pass, a
//! [`Reading`], gives batches of Arrow columns. In both, one thread cuts a file into pieces and all parse them.
//!
//! ```text
//! Input -> unpack -> Member -> format -> Piece -> Grid -+-> tally   -> Survey
//!                                                       +-> convert -> Batch
//! ```
//!
//! | module | job |
//! |---|---|
//! | `options` | what users may say in place of what is found out |
//! | `input`, `distant`, `unpack`, `archive`, `decode` | from a file to its bytes, and to UTF-8 |
//! | `format` | one module for each, which turns those into a `grid` of cells |
//! | `header`, `names` | titles and header rows; columns' names |
//! | `documents` | files that are one row each, with their text |
//! | `folders` | columns that come from a file's path |
//! | `spelling` | numbers, dates, booleans and null markers as people write them |
//! | `tally`, `survey`, `saved` | the first pass, and what it tells of each file |
//! | `parts`, `convert`, `reading` | the second, over all the files or some |
//! | `write` | the formats that `COPY` writes besides its own |

pub mod write;

mod archive;
mod convert;
mod decode;
mod distant;
mod documents;
mod folders;
mod format;
mod grid;
mod header;
mod input;
mod names;
mod options;
mod parts;
mod reading;
mod saved;
mod spelling;
mod survey;
mod tally;
mod unpack;

pub use decode::{encoding_named, encoding_of};
pub use distant::{FILES_AHEAD, Request, Warmth};
pub use documents::{Documents, LARGEST_DOCUMENT, too_large_document};
pub use folders::Folder;
pub use format::markup::{Entities, Markup, Tag, Token};
pub use input::{Contents, Input, from_io};
pub use names::squashed;
pub use options::{Format, Options};
pub use parts::{Part, Spans};
pub use reading::{BadRow, Batch, Places, Reading};
pub use saved::Saved;
pub use survey::{Column, Survey, Wanted};
pub use tally::Placed;
pub use unpack::Package;

/// As for a table.
pub const MOST_COLUMNS: usize = 1600;
/// The most that one row may take in a file.
const LONGEST_ROW: usize = 64 << 20;

fn too_many_columns() -> weir_types::Error {
    weir_types::error!(TOO_MANY_COLUMNS, "the file has more than {MOST_COLUMNS} columns")
}

/// The start of a value, for a message.
pub fn clipped(text: &str) -> String {
    const SHOWN_BYTES: usize = 100;
    let end = text.floor_char_boundary(SHOWN_BYTES);
    format!(
        "{}{}",
        text[..end].replace('\0', "\\0").replace('\n', "\\n").replace('\r', "\\r"),
        if end < text.len() { "..." } else { "" }
    )
}

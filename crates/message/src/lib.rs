//! The formats of brokers' messages: reading them as rows, and writing rows as them. It knows no SQL and no network.
//!
//! A format that has a schema is first written out as plain JSON, with its dates and decimals spelled as people do. So
//! one reader matches members with columns and converts their values, whatever the format.
//!
//! ```text
//! avro ------------+
//! debezium's schema +-> JSON -> members -+-> cells -> columns, or changes by key
//! json ------------+               csv, raw
//! ```
//!
//! | module | job |
//! |---|---|
//! | `read` | messages to rows and changes; a batch of events in JSON to columns |
//! | `write` | rows to messages |
//! | `avro`, `connect` | the schemas of Avro and of Kafka Connect, and what they describe |
//! | `meaning` | the logical types of both |

mod avro;
mod connect;
mod meaning;
mod read;
mod write;

pub use read::{Change, Decoder, Events, Field, Piece, Rows, Schemas, Shelf, Target};
use weir_link::Choices;
use weir_types::{Error, Result, error};
pub use write::{Effect, Encoder};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Csv,
    Avro,
    Debezium,
    Raw,
}

impl Format {
    /// The option `format`, which is JSON by default. `owned` has the options that only some formats take.
    fn of(options: &Choices, owned: &[(&str, &[Format])]) -> Result<Format> {
        let name = options.word("format", &["json", "csv", "avro", "debezium", "raw"])?.unwrap_or("json");
        let format = match name {
            "csv" => Format::Csv,
            "avro" => Format::Avro,
            "debezium" => Format::Debezium,
            "raw" => Format::Raw,
            _ => Format::Json,
        };
        match owned.iter().find(|(option, formats)| options.text(option).is_some() && !formats.contains(&format)) {
            Some((option, _)) => {
                Err(error!(INVALID_PARAMETER_VALUE, "option \"{option}\" is not for the format {name}"))
            }
            None => Ok(format),
        }
    }
}

fn delimiter(options: &Choices) -> Result<char> {
    match options.text("delimiter").unwrap_or(",") {
        "\\t" => Ok('\t'),
        text => text.parse().ok().filter(|it| !matches!(it, '"' | '\r' | '\n')).ok_or_else(|| {
            options.invalid("delimiter", "Give one character, other than a double quote or a line end.")
        }),
    }
}

#[cold]
fn bad(message: impl Into<String>) -> Error {
    Error::new(weir_types::SqlState::DATA_EXCEPTION, message)
}

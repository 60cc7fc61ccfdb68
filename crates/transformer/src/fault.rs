//! Why a model does not load or run.

use std::fmt::Display;

/// An error of the host's or the files' own, which is handed back as it is.
pub type Reason = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Fault {
    Stopped(Reason),
    /// What is wrong with the files, as a clause.
    Broken(String),
    /// What the model is or has, as a noun phrase, and what to do about it.
    Unsupported {
        what: String,
        hint: &'static str,
    },
}

impl Fault {
    pub(crate) fn broken(clause: impl Display) -> Fault {
        Fault::Broken(clause.to_string())
    }

    pub(crate) fn missing(file: &str) -> Fault {
        Fault::broken(format_args!("it has no {file}"))
    }

    pub(crate) fn unreadable(file: &str, cause: impl Display) -> Fault {
        Fault::broken(format_args!("{file} is not valid: {cause}"))
    }

    pub(crate) fn unsupported(what: impl Display, hint: &'static str) -> Fault {
        Fault::Unsupported { what: what.to_string(), hint }
    }
}

impl From<Reason> for Fault {
    fn from(reason: Reason) -> Fault {
        Fault::Stopped(reason)
    }
}

impl From<candle_core::Error> for Fault {
    fn from(cause: candle_core::Error) -> Fault {
        Fault::broken(cause.to_string().lines().next().unwrap_or_default())
    }
}

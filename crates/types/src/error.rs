//! The one error type of Weir: a message with PostgreSQL's SQLSTATE and optional fields.

use std::fmt;

use crate::SqlState;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One pointer wide, so that results stay small on hot paths.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Error(Box<Report>);

/// The fields of an [`Error`], named as in PostgreSQL's protocol.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Report {
    pub code: SqlState,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
    /// What was going on, such as the line of a `COPY`.
    pub context: Option<String>,
    /// A byte offset into the SQL text, from 0.
    pub position: Option<usize>,
    /// SQL within a function that is at fault, and the offset into that.
    pub query: Option<(String, usize)>,
    /// That of the table or the type.
    pub schema: Option<String>,
    pub table: Option<String>,
    pub column: Option<String>,
    pub data_type: Option<String>,
    pub constraint: Option<String>,
    /// Where PostgreSQL raises it, for the few errors that drivers know by that.
    pub routine: Option<&'static str>,
}

impl Error {
    #[cold]
    pub fn new(code: SqlState, message: impl Into<String>) -> Error {
        Error(Box::new(Report {
            code,
            message: message.into(),
            detail: None,
            hint: None,
            context: None,
            position: None,
            query: None,
            schema: None,
            table: None,
            column: None,
            data_type: None,
            constraint: None,
            routine: None,
        }))
    }

    /// 0A000, reading "`what` is not supported".
    pub fn unsupported(what: impl fmt::Display) -> Error {
        Error::new(SqlState::FEATURE_NOT_SUPPORTED, format!("{what} is not supported"))
    }

    /// A fault of Weir's own, never of the input.
    pub fn internal(message: impl Into<String>) -> Error {
        Error::new(SqlState::INTERNAL_ERROR, message)
    }

    /// Places the error in the SQL text, unless an inner part already has.
    #[must_use]
    pub fn at(mut self, position: usize) -> Error {
        self.0.position.get_or_insert(position);
        self
    }

    #[must_use]
    pub fn with_detail(mut self, detail: impl Into<String>) -> Error {
        self.0.detail = Some(detail.into());
        self
    }

    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Error {
        self.0.hint = Some(hint.into());
        self
    }

    /// If `name` looks like a misspelling of one of the `known`, a hint that says so takes the place of any other.
    #[must_use]
    pub fn suggesting<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        match nearest(name, known) {
            Some(near) => self.with_hint(format!("Perhaps you meant \"{near}\".")),
            None => self,
        }
    }

    /// For a `name` that is none of the `known`, which are `things`: hints at the nearest of them, or else lists all.
    #[must_use]
    pub fn among(self, name: &str, things: &str, known: &[&str]) -> Error {
        self.with_hint(format!("The {things} are: {}.", known.join(", "))).suggesting(name, known.iter().copied())
    }

    #[must_use]
    pub fn in_table(mut self, schema: &str, table: &str) -> Error {
        (self.0.schema, self.0.table) = (Some(schema.to_owned()), Some(table.to_owned()));
        self
    }

    /// Adds a line after those that it has: the innermost comes first.
    #[must_use]
    pub fn with_context(mut self, context: impl Into<String>) -> Error {
        /// Beyond this the outer lines are left out: each of a thousand nested calls may quote a long statement.
        const LONGEST: usize = 1 << 20;
        match &mut self.0.context {
            None => self.0.context = Some(context.into()),
            Some(inner) if inner.len() < LONGEST => inner.extend(["\n", &context.into()]),
            Some(_) => {}
        }
        self
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = (word.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(word, candidate), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

/// How many letters must be added, dropped, changed or swapped to make one word of the other.
pub fn spelling_distance(word: &str, other: &str) -> usize {
    strsim::osa_distance(word, other)
}

/// Builds an [`Error`]: `error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist")`.
#[macro_export]
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::Error::new($crate::SqlState::$code, format!($($message)+))
    };
}

impl std::ops::Deref for Error {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}

impl std::ops::DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Report {
        &mut self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.code)
    }
}

impl std::error::Error for Error {}

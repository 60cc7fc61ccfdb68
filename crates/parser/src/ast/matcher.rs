//! Matchers. One is a relation, so it is dropped, renamed and given away as any other is.

use super::{Ident, NamedOption, ObjectName, Query};

#[derive(Clone, Debug, PartialEq)]
pub enum MatcherStatement {
    Create(CreateMatcher),
    Alter { name: ObjectName, if_exists: bool, change: MatcherChange },
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateMatcher {
    pub name: ObjectName,
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub table: ObjectName,
    /// Each with its kind, if that is given. With none, it has every column but the key.
    pub columns: Vec<(Ident, Option<Ident>)>,
    pub options: Vec<NamedOption>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MatcherChange {
    /// The query gives one row, of the two keys.
    Decide(Verdict, Box<Query>),
    Retrain,
    Pause,
    Resume,
    Set(Vec<NamedOption>),
    Reset(Vec<NamedOption>),
}

/// What a person says of two rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Match,
    Separate,
    /// It takes back what was said before.
    Forget,
}

impl Verdict {
    pub fn of_keyword(word: &str) -> Option<Verdict> {
        [Verdict::Match, Verdict::Separate, Verdict::Forget].into_iter().find(|verdict| verdict.keyword() == word)
    }

    /// In lower case.
    pub fn keyword(self) -> &'static str {
        match self {
            Verdict::Match => "match",
            Verdict::Separate => "separate",
            Verdict::Forget => "forget",
        }
    }
}

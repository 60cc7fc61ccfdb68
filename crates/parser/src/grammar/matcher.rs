//! `CREATE MATCHER`, and the forms of `ALTER MATCHER` that other relations lack.

use weir_types::Result;

use super::Parser;
use super::query::bare_query;
use crate::ast::{CreateMatcher, MatcherChange, MatcherStatement, ObjectName, QueryBody, Statement, Verdict};

impl Parser<'_> {
    pub(super) fn create_matcher(&mut self, or_replace: bool) -> Result<Statement> {
        self.advance();
        let (if_not_exists, name) = (self.unless_replacing(or_replace)?, self.object_name()?);
        let table = self.expect("on").and_then(|()| self.object_name())?;
        let columns = self.optional_list(|parser| Ok((parser.name()?, parser.after("as", Self::label)?)))?;
        let create = CreateMatcher { name, or_replace, if_not_exists, table, columns, options: self.with_options()? };
        Ok(Statement::Matcher(MatcherStatement::Create(create).into()))
    }

    pub(super) fn alter_matcher(&mut self, name: ObjectName, if_exists: bool) -> Result<Statement> {
        let change = match () {
            () if let Some(verdict) = Verdict::of_keyword(self.peek(0)) => self.decision(verdict)?,
            () if self.eat("retrain") => MatcherChange::Retrain,
            () if self.eat("pause") => MatcherChange::Pause,
            () if self.eat("resume") => MatcherChange::Resume,
            () if self.eat("set") => MatcherChange::Set(self.option_list()?),
            () if self.eat("reset") => MatcherChange::Reset(self.option_list()?),
            () => {
                let hint = "Write MATCH (a, b), SEPARATE (a, b), FORGET (a, b), RETRAIN, PAUSE, RESUME, SET or RESET.";
                return Err(self.unexpected().with_hint(hint));
            }
        };
        Ok(Statement::Matcher(MatcherStatement::Alter { name, if_exists, change }.into()))
    }

    fn decision(&mut self, verdict: Verdict) -> Result<MatcherChange> {
        let position = self.advance().start;
        let keys =
            self.parenthesized(|parser| Ok(vec![parser.expr()?, parser.expect(",").and_then(|()| parser.expr())?]))?;
        Ok(MatcherChange::Decide(verdict, Box::new(bare_query(QueryBody::Values(vec![keys]), position))))
    }
}

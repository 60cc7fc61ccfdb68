//! `CREATE` and `ALTER EXPECTATION`.

use weir_types::Result;

use super::Parser;
use crate::ast::{CreateExpectation, ExpectationChange, ExpectationStatement, OnViolation, Statement};

impl Parser<'_> {
    pub(super) fn create_expectation(&mut self, or_replace: bool) -> Result<Statement> {
        self.advance();
        let (if_not_exists, name) = (self.unless_replacing(or_replace)?, self.object_name()?);
        self.expect("on")?;
        let table = self.object_name()?;
        self.expect("check")?;
        let condition = self.parenthesized(|parser| parser.sourced(Self::expr))?;
        let action = if self.at("on") { self.on_violation()? } else { OnViolation::default() };
        let create = CreateExpectation { name, or_replace, if_not_exists, table, condition, action };
        Ok(Statement::Expectation(ExpectationStatement::Create(Box::new(create)).into()))
    }

    pub(super) fn alter_expectation(&mut self) -> Result<Statement> {
        self.skip(2);
        let (if_exists, name) = (self.if_exists(), self.object_name()?);
        let change = match self.peek(0) {
            "rename" => self.expect_all(&["rename", "to"]).and_then(|()| self.name()).map(ExpectationChange::Rename)?,
            "owner" | "set" => {
                return Err(self.unexpected().with_hint("An expectation has the owner and the schema of its table."));
            }
            _ => ExpectationChange::Action(self.on_violation()?),
        };
        Ok(Statement::Expectation(ExpectationStatement::Alter { name, if_exists, change }.into()))
    }

    fn on_violation(&mut self) -> Result<OnViolation> {
        self.expect_all(&["on", "violation"])?;
        let action = OnViolation::ALL.into_iter().find(|action| self.eat(action.keyword()));
        action.ok_or_else(|| self.unexpected().with_hint("Write WARN, REJECT or FAIL."))
    }
}

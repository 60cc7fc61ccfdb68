//! `CREATE TOKEN` and `ALTER TOKEN`.

use weir_types::Result;

use super::Parser;
use crate::ast::{AlterToken, CreateToken, NamedChange, Statement};

impl Parser<'_> {
    pub(super) fn create_token(&mut self, or_replace: bool) -> Result<Statement> {
        self.advance();
        let (if_not_exists, name) = (self.unless_replacing(or_replace)?, self.object_name()?);
        let (role, options) = (self.expect("for").and_then(|()| self.role_name())?, self.with_options()?);
        Ok(Statement::CreateToken(CreateToken { name, or_replace, if_not_exists, role, options }.into()))
    }

    pub(super) fn alter_token(&mut self) -> Result<Statement> {
        self.skip(2);
        let (if_exists, name) = (self.if_exists(), self.object_name()?);
        match (self.unexpected(), self.named_change()?) {
            (refusal, NamedChange::Pause | NamedChange::Resume) => Err(refusal),
            (_, change) => Ok(Statement::AlterToken(AlterToken { name, if_exists, change }.into())),
        }
    }
}

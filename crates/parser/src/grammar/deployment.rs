//! `SHOW`, `PLAN` and `APPLY DEFINITIONS`.

use weir_types::Result;

use super::Parser;
use crate::ast::{DefinitionFile, Deployment, Statement};

impl Parser<'_> {
    pub(super) fn deployment(&mut self) -> Result<Statement> {
        if self.is_in_job {
            return Err(self.unsupported("deploying definitions in a step of a job"));
        }
        let verb = self.peek(0).to_owned();
        self.skip(2);
        let file = |parser: &mut Self| {
            let name = parser.string()?;
            Ok(DefinitionFile { name, text: parser.expect("as").and_then(|()| parser.string())? })
        };
        Ok(Statement::Deployment(Box::new(match &*verb {
            "show" => Deployment::Show,
            "plan" => Deployment::Plan(self.parenthesized_list(file)?),
            _ => Deployment::Apply(self.parenthesized_list(file)?, self.with_options()?),
        })))
    }
}

//! `IMPORT` and `SYNC`.

use weir_types::{Result, error};

use super::Parser;
use super::query::{bare_query, whole_table};
use crate::ast::{Import, Query, Statement, Synchronize};

impl Parser<'_> {
    pub(super) fn import(&mut self) -> Result<Statement> {
        self.refuse(&[(&["import", "foreign"], "IMPORT FOREIGN SCHEMA")])?;
        self.expect_all(&["import", "into"])?;
        let table = self.object_name()?;
        self.expect("from")?;
        let files = if self.eat("stdin") { None } else { Some(self.expr()?) };
        Ok(Statement::Import(Box::new(Import { table, files, options: self.with_options()? })))
    }

    pub(super) fn synchronize(&mut self) -> Result<Statement> {
        self.expect_all(&["sync", "into"])?;
        let table = self.object_name()?;
        self.expect("from")?;
        let source = self.synchronized_source()?;
        let hint = "KEY (...) names the columns that tell which row of the target a row of the source is.";
        self.expect("key").map_err(|error| error.with_hint(hint))?;
        let key = self.parenthesized_list(Self::name)?;
        let (history, deletes_missing, as_of, options) = (None, false, None, Vec::new());
        let mut sync = Synchronize { table, source, key, history, deletes_missing, as_of, options };
        loop {
            let position = self.position();
            let is_repeated = if self.eat_phrase("keep", &["history"])? {
                let tracked = self.after("of", |parser| parser.parenthesized_list(Self::name))?;
                sync.history.replace(tracked.unwrap_or_default()).is_some()
            } else if self.eat_phrase("delete", &["missing"])? {
                std::mem::replace(&mut sync.deletes_missing, true)
            } else if self.eat_phrase("as", &["of"])? {
                sync.as_of.replace(self.expr()?).is_some()
            } else {
                sync.options = self.with_options()?;
                return Ok(Statement::Sync(Box::new(sync)));
            };
            if is_repeated {
                return Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(position));
            }
        }
    }

    fn synchronized_source(&mut self) -> Result<Query> {
        if self.at("(") {
            return self.parenthesized(Self::query);
        }
        let (position, name) = (self.position(), self.object_name()?);
        if self.at("(") {
            let hint = format!("Put the call into a query: FROM (SELECT * FROM {}(...)).", name.name);
            return Err(self.unexpected().with_hint(hint));
        }
        Ok(bare_query(whole_table(name, position), position))
    }
}

//! Transactions, their savepoints, and `LOCK`.

use weir_types::Result;

use super::Parser;
use crate::ast::{Ident, Isolation, LockTables, Statement, TableLockMode, TransactionModes};

impl Parser<'_> {
    pub(super) fn begin(&mut self) -> Result<Statement> {
        let start = self.eat_phrase("start", &["transaction"])?;
        if !start {
            self.transaction_verb();
        }
        let modes = if self.at_statement_end() { TransactionModes::default() } else { self.transaction_modes()? };
        Ok(Statement::Begin { modes, start })
    }

    /// `COMMIT`, `END`, `ROLLBACK` or `ABORT`.
    pub(super) fn finish(&mut self) -> Result<Statement> {
        self.refuse(&[(&["commit", "prepared"], "COMMIT PREPARED"), (&["rollback", "prepared"], "ROLLBACK PREPARED")])?;
        let (commits, takes_savepoint) = (self.at("commit") || self.at("end"), self.at("rollback"));
        self.transaction_verb();
        if takes_savepoint && self.eat("to") {
            return self.savepoint_name().map(Statement::RollbackTo);
        }
        let chain = self.after("and", |parser| {
            let chain = !parser.eat("no");
            parser.expect("chain").map(|()| chain)
        })?;
        let chain = chain == Some(true);
        Ok(if commits { Statement::Commit { chain } } else { Statement::Rollback { chain } })
    }

    /// `[SAVEPOINT] name`, where the name may be that word too.
    pub(super) fn savepoint_name(&mut self) -> Result<Ident> {
        if self.class(1).is_some() {
            self.eat("savepoint");
        }
        self.name()
    }

    pub(super) fn lock(&mut self) -> Result<Statement> {
        self.advance();
        self.eat("table");
        let tables = self.list(Self::relation)?;
        let mode = self.after("in", |parser| {
            let mode = parser.lock_mode()?;
            parser.expect("mode").map(|()| mode)
        })?;
        let mode = mode.unwrap_or(TableLockMode::AccessExclusive);
        Ok(Statement::Lock(LockTables { tables, mode, nowait: self.eat("nowait") }))
    }

    fn lock_mode(&mut self) -> Result<TableLockMode> {
        Ok(if self.eat("access") {
            if self.either("share", "exclusive")? { TableLockMode::AccessShare } else { TableLockMode::AccessExclusive }
        } else if self.eat("row") {
            if self.either("share", "exclusive")? { TableLockMode::RowShare } else { TableLockMode::RowExclusive }
        } else if self.either("exclusive", "share")? {
            TableLockMode::Exclusive
        } else if self.eat_phrase("update", &["exclusive"])? {
            TableLockMode::ShareUpdateExclusive
        } else if self.eat_phrase("row", &["exclusive"])? {
            TableLockMode::ShareRowExclusive
        } else {
            TableLockMode::Share
        })
    }

    /// Takes a verb and the `WORK` or `TRANSACTION` that may follow it.
    fn transaction_verb(&mut self) {
        self.advance();
        let _ = self.eat("work") || self.eat("transaction");
    }

    /// One mode or more, with or without commas. A later one overrides an earlier.
    pub(super) fn transaction_modes(&mut self) -> Result<TransactionModes> {
        let mut modes = TransactionModes::default();
        loop {
            if self.eat_phrase("isolation", &["level"])? {
                modes.isolation = Some(self.isolation()?);
            } else if self.eat("read") {
                modes.read_only = Some(self.either("only", "write")?);
            } else {
                modes.deferrable = Some(!self.eat("not"));
                self.expect("deferrable")?;
            }
            if !self.eat(",") && self.at_statement_end() {
                return Ok(modes);
            }
        }
    }

    fn isolation(&mut self) -> Result<Isolation> {
        if self.eat("serializable") {
            return Ok(Isolation::Serializable);
        }
        if self.eat_phrase("repeatable", &["read"])? {
            return Ok(Isolation::RepeatableRead);
        }
        self.expect("read")?;
        Ok(if self.either("committed", "uncommitted")? { Isolation::ReadCommitted } else { Isolation::ReadUncommitted })
    }
}

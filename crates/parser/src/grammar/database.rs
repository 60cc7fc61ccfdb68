//! `CREATE`, `ALTER` and `DROP` of databases and extensions.

use weir_types::{Result, error};

use super::Parser;
use crate::ast::{
    DatabaseChange, DatabaseStatement, DefaultChange, ExtensionStatement, NamedOption, OptionValue, Set, Statement,
};

impl Parser<'_> {
    pub(super) fn database_statement(&mut self) -> Result<Statement> {
        let verb = self.take_text();
        self.advance();
        let statement = match verb.as_str() {
            "create" => DatabaseStatement::Create { name: self.name()?, options: self.database_options()? },
            "alter" => DatabaseStatement::Alter { name: self.name()?, change: self.database_change()? },
            _ => {
                let (if_exists, name) = (self.if_exists(), self.name()?);
                let force = self.eat("with") || self.at("(");
                if force {
                    self.parenthesized_list(|parser| parser.expect("force"))?;
                }
                DatabaseStatement::Drop { name, if_exists, force }
            }
        };
        Ok(Statement::Database(Box::new(statement)))
    }

    /// The `SET` or `RESET` that ends `ALTER DATABASE` or `ALTER ROLE`.
    pub(super) fn default_change(&mut self) -> Result<DefaultChange> {
        if self.at("reset") {
            return self.shown_setting().map(DefaultChange::Reset);
        }
        if self.at("set") && matches!(self.peek(2), "." | "from") {
            self.advance();
            let first = self.name()?;
            let name = self.dotted(first)?;
            if self.eat_phrase("from", &["current"])? {
                return Ok(DefaultChange::FromCurrent(name));
            }
            self.either("to", "=")?;
            let values = if self.eat("default") { Vec::new() } else { self.list(Self::plain_value)? };
            return Ok(DefaultChange::Set(Set { name, values, local: false }));
        }
        let unexpected = self.unexpected();
        match self.at("set").then(|| self.set()).transpose()? {
            Some(Statement::Set(set)) if !set.local => Ok(DefaultChange::Set(set)),
            _ => Err(unexpected),
        }
    }

    pub(super) fn extension_statement(&mut self) -> Result<Statement> {
        let verb = self.take_text();
        self.advance();
        let statement = match verb.as_str() {
            "create" => self.create_extension()?,
            "alter" => {
                let name = self.name()?;
                self.refuse(&[(&["add"], "ALTER EXTENSION ADD"), (&["drop"], "ALTER EXTENSION DROP")])?;
                if self.eat_phrase("set", &["schema"])? {
                    ExtensionStatement::SetSchema { name, schema: self.name()? }
                } else {
                    self.expect("update")?;
                    ExtensionStatement::Update { name, version: self.after("to", Self::plain_value)? }
                }
            }
            _ => {
                let (if_exists, names) = (self.if_exists(), self.list(Self::name)?);
                ExtensionStatement::Drop { names, if_exists, cascade: self.cascade() }
            }
        };
        Ok(Statement::Extension(Box::new(statement)))
    }

    fn create_extension(&mut self) -> Result<ExtensionStatement> {
        let (if_not_exists, name) = (self.if_not_exists()?, self.name()?);
        let (mut schema, mut version, mut cascade) = (None, None, false);
        self.eat("with");
        loop {
            let position = self.position();
            let is_repeated = if self.eat("schema") {
                schema.replace(self.name()?).is_some()
            } else if self.eat("version") {
                version.replace(self.plain_value()?).is_some()
            } else if self.eat("cascade") {
                // No extension needs another.
                std::mem::replace(&mut cascade, true)
            } else {
                self.refuse(&[(&["from"], "CREATE EXTENSION FROM")])?;
                return Ok(ExtensionStatement::Create { name, if_not_exists, schema, version });
            };
            if is_repeated {
                return Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(position));
            }
        }
    }

    fn database_change(&mut self) -> Result<DatabaseChange> {
        if self.eat_all(&["rename", "to"]) {
            return self.name().map(DatabaseChange::Rename);
        }
        if let Some(role) = self.new_owner()? {
            return Ok(DatabaseChange::Owner(role));
        }
        if self.eat_phrase("refresh", &["collation", "version"])? {
            return Ok(DatabaseChange::RefreshCollationVersion);
        }
        if self.at_all(&["set", "tablespace"]) {
            self.advance();
        }
        match self.peek(0) {
            "set" | "reset" => self.default_change().map(DatabaseChange::Default),
            _ => self.database_options().map(DatabaseChange::Options),
        }
    }

    fn database_options(&mut self) -> Result<Vec<NamedOption>> {
        self.eat("with");
        let mut options = Vec::new();
        while !self.at_statement_end() {
            let mut name = self.name()?;
            if name.name == "connection" {
                self.expect("limit")?;
                name.name.push_str("_limit");
            }
            self.eat("=");
            let value = if self.eat("default") { None } else { Some(OptionValue::Text(self.plain_value()?)) };
            options.push(NamedOption { name, value });
        }
        Ok(options)
    }
}

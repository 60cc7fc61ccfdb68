//! Views and materialized views.

use weir_types::{Result, error};

use super::Parser;
use crate::ast::{CreateMaterializedView, CreateView, Ident, NamedOption, OptionValue, Refresh, Statement};

impl Parser<'_> {
    pub(super) fn create_view(&mut self, or_replace: bool, temporary: bool) -> Result<Statement> {
        let recursive = self.eat("recursive");
        self.expect("view")?;
        let name = self.new_name(temporary)?;
        let columns = if recursive { self.parenthesized_list(Self::name)? } else { self.optional_list(Self::name)? };
        let mut options = self.with_options()?;
        self.expect("as")?;
        let (query, position) = (self.sourced(Self::query)?, self.position());
        if self.eat("with") {
            let level = if !self.eat("cascaded") && self.eat("local") { "local" } else { "cascaded" };
            self.expect_all(&["check", "option"])?;
            if recursive {
                let error = error!(FEATURE_NOT_SUPPORTED, "WITH CHECK OPTION not supported on recursive views");
                return Err(error.at(position));
            }
            let name = Ident { name: "check_option".to_owned(), position };
            options.push(NamedOption { name, value: Some(OptionValue::Text(level.to_owned())) });
        }
        Ok(Statement::CreateView(Box::new(CreateView { name, or_replace, recursive, columns, options, query })))
    }

    pub(super) fn create_materialized_view(&mut self) -> Result<Statement> {
        self.expect_all(&["materialized", "view"])?;
        let (if_not_exists, name) = (self.if_not_exists()?, self.object_name()?);
        let (columns, method) = (self.optional_list(Self::name)?, self.after("using", Self::name)?);
        let options = self.with_options()?;
        let tablespace = self.after("tablespace", Self::name)?;
        self.expect("as")?;
        let (query, with_data) = (self.sourced(Self::query)?, self.data_clause()?);
        let view =
            CreateMaterializedView { name, if_not_exists, columns, options, tablespace, method, query, with_data };
        Ok(Statement::CreateMaterializedView(Box::new(view)))
    }

    pub(super) fn refresh(&mut self) -> Result<Statement> {
        self.expect_all(&["refresh", "materialized", "view"])?;
        let (concurrently, name) = (self.eat("concurrently"), self.object_name()?);
        Ok(Statement::Refresh(Box::new(Refresh { name, concurrently, with_data: self.data_clause()? })))
    }

    /// False for `WITH NO DATA`.
    pub(super) fn data_clause(&mut self) -> Result<bool> {
        let with_data = self.after("with", |parser| {
            let with_data = !parser.eat("no");
            parser.expect("data").map(|()| with_data)
        })?;
        Ok(with_data.unwrap_or(true))
    }
}

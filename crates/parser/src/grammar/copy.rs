//! `COPY`, with its options in the parenthesised form and in the older one of bare words.

use weir_types::Result;

use super::Parser;
use crate::ast::{CopyFrom, CopySource, CopyTo, Ident, NamedOption, OptionValue, Statement};

impl Parser<'_> {
    pub(super) fn copy(&mut self) -> Result<Statement> {
        self.advance();
        if self.at("(") && self.peek(1) == "subscribe" {
            let subscribe = Box::new(self.parenthesized(Self::subscribe)?);
            return self.copy_to(CopySource::Subscription(subscribe), Vec::new());
        }
        if self.at("(") {
            let query = Box::new(self.parenthesized(Self::copied_query)?);
            return self.copy_to(CopySource::Query(query), Vec::new());
        }
        let mut options = Vec::from_iter(if self.at("binary") { self.old_copy_option()? } else { None });
        let table = self.object_name()?;
        let columns = self.optional_list(Self::name)?;
        if !self.eat("from") {
            return self.copy_to(CopySource::Table { name: table, columns }, options);
        }
        let file = self.copy_file()?;
        options.extend(self.copy_options()?);
        let filter = self.after("where", Self::expr)?;
        Ok(Statement::CopyFrom(Box::new(CopyFrom { table, columns, file, options, filter })))
    }

    fn copy_to(&mut self, source: CopySource, mut options: Vec<NamedOption>) -> Result<Statement> {
        self.expect("to")?;
        let file = self.copy_file()?;
        options.extend(self.copy_options()?);
        Ok(Statement::CopyTo(Box::new(CopyTo { source, file, options })))
    }

    /// As in PostgreSQL, `STDIN` and `STDOUT` both mean the client.
    fn copy_file(&mut self) -> Result<Option<String>> {
        self.refuse(&[(&["program"], "COPY with PROGRAM")])?;
        if self.eat("stdin") || self.eat("stdout") { Ok(None) } else { self.string().map(Some) }
    }

    fn copy_options(&mut self) -> Result<Vec<NamedOption>> {
        let mut options = Vec::new();
        let position = self.position();
        if self.eat_phrase("using", &["delimiters"])? || self.eat("delimiters") {
            options.push(option("delimiter", Some(OptionValue::Text(self.string()?)), position));
        }
        self.eat("with");
        if self.at("(") {
            options.extend(self.utility_options()?);
            return Ok(options);
        }
        while let Some(option) = self.old_copy_option()? {
            options.push(option);
        }
        Ok(options)
    }

    fn old_copy_option(&mut self) -> Result<Option<NamedOption>> {
        let position = self.position();
        Ok(Some(match self.peek(0) {
            "binary" | "csv" => option("format", Some(OptionValue::Text(self.take_text())), position),
            "header" | "freeze" => NamedOption { name: self.label()?, value: None },
            "delimiter" | "null" | "quote" | "escape" | "encoding" => {
                let name = self.label()?;
                self.eat("as");
                NamedOption { name, value: Some(OptionValue::Text(self.string()?)) }
            }
            "force" => {
                self.advance();
                let name = if self.eat("quote") {
                    "force_quote"
                } else if self.eat_phrase("not", &["null"])? {
                    "force_not_null"
                } else {
                    self.expect("null")?;
                    "force_null"
                };
                option(name, Some(self.option_columns(Self::list)?), position)
            }
            _ => return Ok(None),
        }))
    }
}

fn option(name: &str, value: Option<OptionValue>, position: usize) -> NamedOption {
    NamedOption { name: Ident { name: name.to_owned(), position }, value }
}

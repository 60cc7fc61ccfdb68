//! `RAISE`, `ASSERT` and `GET DIAGNOSTICS`.

use weir_types::{Result, error};

use super::Reader;
use crate::ast::pl::{Diagnostic, Kind, Level, Raise};
use crate::lexer;

const LEVELS: [(&str, Option<Level>); 6] = [
    ("exception", None),
    ("warning", Some(Level::Warning)),
    ("notice", Some(Level::Notice)),
    ("info", Some(Level::Info)),
    ("log", Some(Level::Log)),
    ("debug", Some(Level::Debug)),
];

/// Each with its names in `GET DIAGNOSTICS` and in `RAISE`.
const ITEMS: [(Diagnostic, &str, Option<&str>); 12] = [
    (Diagnostic::RowCount, "row_count", None),
    (Diagnostic::CallStack, "pg_context", None),
    (Diagnostic::Code, "returned_sqlstate", Some("errcode")),
    (Diagnostic::Message, "message_text", Some("message")),
    (Diagnostic::Detail, "pg_exception_detail", Some("detail")),
    (Diagnostic::Hint, "pg_exception_hint", Some("hint")),
    (Diagnostic::Context, "pg_exception_context", None),
    (Diagnostic::Column, "column_name", Some("column")),
    (Diagnostic::Constraint, "constraint_name", Some("constraint")),
    (Diagnostic::DataType, "pg_datatype_name", Some("datatype")),
    (Diagnostic::Table, "table_name", Some("table")),
    (Diagnostic::Schema, "schema_name", Some("schema")),
];

impl Diagnostic {
    /// As an option of `RAISE`.
    pub fn option(self) -> String {
        ITEMS.iter().find(|(item, ..)| *item == self).and_then(|(.., name)| *name).unwrap_or_default().to_uppercase()
    }
}

impl Reader<'_> {
    pub(super) fn raise(&mut self) -> Result<Kind> {
        let mut raise = Raise::default();
        if self.tokens.at(";") {
            return Ok(Kind::Raise(Box::new(raise)));
        }
        raise.level = LEVELS.into_iter().find(|(word, _)| self.tokens.eat(word)).and_then(|(_, level)| level);
        if self.tokens.kind(0) == lexer::Kind::String {
            raise.format = split_format(&self.tokens.string()?);
            while self.tokens.eat(",") {
                raise.arguments.push(self.expression(&[";", ",", "using"])?);
            }
        } else if !self.tokens.at("using") {
            let (codes, written) = self.condition()?;
            raise.condition = Some((codes[0], written));
        }
        let mut has_option = self.tokens.eat("using");
        while has_option {
            let found = ITEMS.into_iter().find(|(.., name)| name.is_some_and(|name| self.tokens.eat(name)));
            let (item, ..) = found.ok_or_else(|| self.near("unrecognized RAISE statement option"))?;
            if !self.tokens.eat("=") && !self.tokens.eat(":=") {
                return Err(self.near("syntax error, expected \"=\""));
            }
            raise.options.push((item, self.expression(&[";", ","])?));
            has_option = self.tokens.eat(",");
        }
        let wanted = raise.format.len().saturating_sub(1);
        if self.tokens.at(";") && wanted != raise.arguments.len() {
            let fault = if wanted < raise.arguments.len() { "many" } else { "few" };
            return Err(error!(SYNTAX_ERROR, "too {fault} parameters specified for RAISE"));
        }
        Ok(Kind::Raise(Box::new(raise)))
    }

    pub(super) fn assertion(&mut self) -> Result<Kind> {
        let condition = self.expression(&[";", ","])?;
        Ok(Kind::Assert { condition, message: self.tokens.eat(",").then(|| self.expression(&[";"])).transpose()? })
    }

    pub(super) fn diagnostics(&mut self, position: usize) -> Result<(&'static str, Kind)> {
        let is_stacked = !self.tokens.eat("current") && self.tokens.eat("stacked");
        self.tokens.expect("diagnostics")?;
        let mut items = Vec::new();
        while items.is_empty() || self.tokens.eat(",") {
            let target = self.target()?;
            self.tokens.either("=", ":=")?;
            let found = ITEMS.into_iter().find(|(_, name, _)| self.tokens.eat(name));
            let (item, name, _) = found.ok_or_else(|| self.near("unrecognized GET DIAGNOSTICS item"))?;
            if item != Diagnostic::CallStack && is_stacked == (item == Diagnostic::RowCount) {
                let (name, area) = (name.to_uppercase(), if is_stacked { "STACKED" } else { "CURRENT" });
                let error = error!(SYNTAX_ERROR, "diagnostics item {name} is not allowed in GET {area} DIAGNOSTICS");
                return Err(error.at(position));
            }
            items.push((target, item));
        }
        Ok((if is_stacked { "GET STACKED DIAGNOSTICS" } else { "GET DIAGNOSTICS" }, Kind::Diagnostics(items)))
    }
}

/// The texts around each `%` that is not doubled.
fn split_format(format: &str) -> Vec<String> {
    let (mut texts, mut text, mut rest) = (Vec::new(), String::new(), format.chars().peekable());
    while let Some(next) = rest.next() {
        if next != '%' || rest.next_if_eq(&'%').is_some() {
            text.push(next);
        } else {
            texts.push(std::mem::take(&mut text));
        }
    }
    texts.push(text);
    texts
}

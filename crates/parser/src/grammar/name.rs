//! Names, by the classes of keywords that each place admits, and plain constants.

use weir_types::{Result, error};

use super::Parser;
use crate::ast::{Ident, ObjectName};
use crate::keyword::{KeywordClass, class_of};
use crate::lexer::Kind;

impl Parser<'_> {
    /// `None` if the token is no word or quoted name.
    pub(super) fn class(&self, ahead: usize) -> Option<KeywordClass> {
        match self.kind(ahead) {
            Kind::Word => Some(class_of(self.peek(ahead))),
            Kind::QuotedName => Some(KeywordClass::Unreserved),
            _ => None,
        }
    }

    pub(super) fn is_name(&self, ahead: usize) -> bool {
        matches!(self.class(ahead), Some(KeywordClass::Unreserved | KeywordClass::ColumnName))
    }

    pub(super) fn at_unreserved_word(&self) -> bool {
        self.class(0).is_some_and(|class| class != KeywordClass::Reserved)
    }

    /// The name of a column, table or other object.
    pub(super) fn name(&mut self) -> Result<Ident> {
        if self.is_name(0) { self.label() } else { Err(self.unexpected()) }
    }

    /// A name where any keyword may be one: after `AS` or a dot.
    pub(super) fn label(&mut self) -> Result<Ident> {
        if !matches!(self.kind(0), Kind::Word | Kind::QuotedName) {
            return Err(self.unexpected());
        }
        Ok(Ident { position: self.position(), name: self.take_text() })
    }

    pub(super) fn object_name(&mut self) -> Result<ObjectName> {
        let first = self.name()?;
        self.object_name_from(first)
    }

    pub(super) fn object_name_from(&mut self, first: Ident) -> Result<ObjectName> {
        let mut parts = vec![first.name];
        while self.eat(".") {
            parts.push(self.label()?.name);
        }
        qualified(parts, first.position)
    }

    /// A table that is read or changed. No table inherits from another, so `ONLY t` and `t *` both mean `t`.
    pub(super) fn relation(&mut self) -> Result<ObjectName> {
        if self.eat("only") {
            return if self.at("(") { self.parenthesized(Self::object_name) } else { self.object_name() };
        }
        let name = self.object_name()?;
        self.eat("*");
        Ok(name)
    }

    /// Joins the further parts of a setting's or option's name to its first.
    pub(super) fn dotted(&mut self, mut name: Ident) -> Result<Ident> {
        while self.eat(".") {
            name.name.push('.');
            name.name.push_str(&self.label()?.name);
        }
        Ok(name)
    }

    pub(super) fn string(&mut self) -> Result<String> {
        if self.kind(0) == Kind::String { Ok(self.take_text()) } else { Err(self.unexpected()) }
    }

    pub(super) fn integer(&mut self) -> Result<i32> {
        let value = self.token(0).text.parse().ok().filter(|_| self.kind(0) == Kind::Number);
        let value = value.ok_or_else(|| self.unexpected())?;
        self.advance();
        Ok(value)
    }

    pub(super) fn if_exists(&mut self) -> bool {
        self.eat_all(&["if", "exists"])
    }

    pub(super) fn if_not_exists(&mut self) -> Result<bool> {
        let found = self.eat_all(&["if", "not"]);
        if found {
            self.expect("exists")?;
        }
        Ok(found)
    }
}

pub(crate) fn qualified(mut parts: Vec<String>, position: usize) -> Result<ObjectName> {
    if parts.len() > 3 {
        let name = parts.join(".");
        return Err(error!(SYNTAX_ERROR, "improper qualified name (too many dotted names): {name}").at(position));
    }
    let name = parts.pop().unwrap_or_default();
    let schema = parts.pop();
    Ok(ObjectName { database: parts.pop(), schema, name, position })
}

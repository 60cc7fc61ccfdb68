//! `CREATE` and `ALTER TEXT SEARCH CONFIGURATION` and `DICTIONARY`.

use weir_types::Result;

use super::Parser;
use crate::ast::{
    MappingChange, NamedChange, NamedKind, ObjectName, SearchAction, SearchOption, SearchStatement, Statement,
};
use crate::lexer::Kind;

impl Parser<'_> {
    /// The kind whose three words come next.
    pub(super) fn search_kind(&self) -> Option<NamedKind> {
        match [0, 1, 2].map(|word| self.peek(word)) {
            ["text", "search", "configuration"] => Some(NamedKind::SearchConfiguration),
            ["text", "search", "dictionary"] => Some(NamedKind::SearchDictionary),
            _ => None,
        }
    }

    pub(super) fn create_search(&mut self, kind: NamedKind) -> Result<Statement> {
        self.skip(3);
        let (name, action) = (self.object_name()?, SearchAction::Create(self.parenthesized_list(Self::search_option)?));
        Ok(Statement::TextSearch(SearchStatement { kind, name, action }.into()))
    }

    pub(super) fn alter_search(&mut self) -> Result<Statement> {
        let position = self.advance().start;
        let kind = self.search_kind().ok_or_else(|| self.other_kind("ALTER", position))?;
        self.skip(3);
        let (name, is_dictionary) = (self.object_name()?, kind == NamedKind::SearchDictionary);
        let action = match self.peek(0) {
            "(" if is_dictionary => SearchAction::Options(self.parenthesized_list(Self::search_option)?),
            "add" | "alter" | "drop" if !is_dictionary => self.mapping()?,
            _ => match (self.unexpected(), self.named_change()?) {
                (_, change @ (NamedChange::Rename(_) | NamedChange::Schema(_) | NamedChange::Owner(_))) => {
                    SearchAction::Change(change)
                }
                (refusal, _) => return Err(refusal),
            },
        };
        Ok(Statement::TextSearch(SearchStatement { kind, name, action }.into()))
    }

    fn search_option(&mut self) -> Result<SearchOption> {
        let name = self.label()?;
        let value = self.after("=", |parser| {
            let position = parser.position();
            let name = match parser.kind(0) {
                _ if parser.peek(1) == "." => {
                    let (schema, name) = (parser.name()?.name, parser.expect(".").and_then(|()| parser.label())?.name);
                    return Ok(ObjectName { database: None, schema: Some(schema), name, position });
                }
                Kind::Word => parser.take_text(),
                _ => parser.plain_value()?,
            };
            Ok(ObjectName { database: None, schema: None, name, position })
        })?;
        Ok((name, value))
    }

    fn mapping(&mut self) -> Result<SearchAction> {
        let (adds, drops) = (self.at("add"), self.at("drop"));
        self.advance();
        self.expect("mapping")?;
        let (if_exists, may_replace) = (drops && self.if_exists(), !adds && !drops);
        let kinds = match may_replace && self.at("replace") {
            true => Vec::new(),
            false => self.expect("for").and_then(|()| self.list(Self::name))?,
        };
        let change = if drops {
            MappingChange::Drop { if_exists }
        } else if may_replace && self.eat("replace") {
            let old = self.object_name()?;
            MappingChange::Replace { old, new: self.expect("with").and_then(|()| self.object_name())? }
        } else {
            let dictionaries = self.expect("with").and_then(|()| self.list(Self::object_name))?;
            if adds { MappingChange::Add(dictionaries) } else { MappingChange::Set(dictionaries) }
        };
        Ok(SearchAction::Mapping(kinds, change))
    }
}

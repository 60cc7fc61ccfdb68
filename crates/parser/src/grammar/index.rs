//! The keys of indexes and of exclusion constraints; `REINDEX` and `CLUSTER`.

use weir_types::Result;

use super::Parser;
use crate::ast::{Cluster, Exclusion, Ident, IndexKey, NamedOption, Reindex, ReindexScope, Statement};
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn index_key(&mut self) -> Result<IndexKey> {
        let (expr, collation) = (self.sourced(Self::key_expr)?, self.after("collate", Self::object_name)?);
        let class = (self.is_name(0) && !self.at("nulls")).then(|| self.object_name()).transpose()?;
        let class_options = if class.is_some() && self.at("(") { self.option_list()? } else { Vec::new() };
        let (descending, nulls_first) = self.direction();
        Ok(IndexKey { expr, collation, class, class_options, descending, nulls_first })
    }

    /// What follows `EXCLUDE`, up to the end of its list.
    pub(super) fn exclusion(&mut self) -> Result<Exclusion> {
        let method = self.after("using", Self::name)?;
        let keys = self.parenthesized_list(|parser| {
            let key = parser.index_key()?;
            parser.expect("with")?;
            let operator = match parser.eat("operator") {
                true => parser.parenthesized(Self::exclusion_operator),
                false => parser.exclusion_operator(),
            };
            Ok((key, operator?))
        })?;
        Ok(Exclusion { method, keys, predicate: None })
    }

    pub(super) fn reindex(&mut self) -> Result<Statement> {
        self.advance();
        let mut options = if self.at("(") { self.utility_options()? } else { Vec::new() };
        let scope = match self.peek(0) {
            "index" => ReindexScope::Index,
            "table" => ReindexScope::Table,
            "schema" => ReindexScope::Schema,
            "database" => ReindexScope::Database,
            "system" => ReindexScope::System,
            _ => return Err(self.unexpected()),
        };
        self.advance();
        if self.at("concurrently") {
            options.retain(|option| option.name.name != "concurrently");
            options.push(NamedOption { name: self.label()?, value: None });
        }
        Ok(Statement::Reindex(Box::new(Reindex { scope, name: self.object_name()?, options })))
    }

    pub(super) fn cluster(&mut self) -> Result<Statement> {
        self.advance();
        let options = if self.at("(") { self.utility_options()? } else { self.bare_options(&["verbose"])? };
        let (table, index) = if self.at_statement_end() {
            (None, None)
        } else if self.peek(1) == "on" {
            let index = self.name()?;
            (self.after("on", Self::object_name)?, Some(index))
        } else {
            (Some(self.object_name()?), self.after("using", Self::name)?)
        };
        Ok(Statement::Cluster(Box::new(Cluster { table, index, options })))
    }

    fn exclusion_operator(&mut self) -> Result<Ident> {
        self.eat_all(&["pg_catalog", "."]);
        if self.kind(0) != Kind::Operator && !matches!(self.peek(0), "=" | "<" | ">" | "<=" | ">=" | "<>" | "!=") {
            return Err(self.unexpected());
        }
        let (position, name) = (self.position(), self.take_text());
        Ok(Ident { name: if name == "!=" { "<>".to_owned() } else { name }, position })
    }
}

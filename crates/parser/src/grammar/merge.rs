//! `MERGE`.

use weir_types::{Result, error};

use super::Parser;
use super::query::bare_query;
use crate::ast::{Insert, Merge, MergeAction, MergeClause, ObjectName, Overriding, QueryBody, With};

impl Parser<'_> {
    pub(super) fn merge(&mut self, with: Option<With>) -> Result<Box<Merge>> {
        if let Some(with) = with.as_ref().filter(|with| with.recursive) {
            let error = error!(SYNTAX_ERROR, "WITH RECURSIVE is not supported for MERGE statement");
            return Err(error.at(with.tables[0].name.position));
        }
        self.expect_all(&["merge", "into"])?;
        let (table, alias) = (self.relation()?, self.target_alias()?);
        self.expect("using")?;
        let source = self.joined_table()?;
        self.expect("on")?;
        let condition = self.expr()?;
        let mut clauses = vec![self.merge_clause(&table)?];
        while self.at("when") {
            clauses.push(self.merge_clause(&table)?);
        }
        Ok(Box::new(Merge { with, table, alias, source, condition, clauses }))
    }

    fn merge_clause(&mut self, table: &ObjectName) -> Result<MergeClause> {
        let position = self.position();
        self.expect("when")?;
        let matched = !self.eat("not");
        self.expect("matched")?;
        let condition = self.after("and", Self::expr)?;
        self.expect("then")?;
        let action = if self.eat_phrase("do", &["nothing"])? {
            MergeAction::Nothing
        } else if !matched {
            MergeAction::Insert(self.merge_insert(table)?)
        } else if self.eat("delete") {
            MergeAction::Delete
        } else {
            self.expect_all(&["update", "set"])?;
            MergeAction::Update(self.list(Self::assignments)?.into_iter().flatten().collect())
        };
        Ok(MergeClause { matched, condition, action, position })
    }

    fn merge_insert(&mut self, table: &ObjectName) -> Result<Box<Insert>> {
        self.expect("insert")?;
        let (columns, paths): (Vec<_>, _) = self.optional_list(Self::target_column)?.into_iter().unzip();
        let overriding = self.after("overriding", |parser| {
            let whose = if parser.either("system", "user")? { Overriding::System } else { Overriding::User };
            parser.expect("value").map(|()| whose)
        })?;
        let (position, mut source) = (self.position(), None);
        if !(columns.is_empty() && overriding.is_none() && self.eat_phrase("default", &["values"])?) {
            self.expect("values")?;
            source = Some(bare_query(QueryBody::Values(vec![self.parenthesized_list(Self::expr)?]), position));
        }
        Ok(Box::new(Insert {
            with: None,
            table: table.clone(),
            alias: None,
            into_stream: false,
            columns,
            paths,
            source,
            overriding,
            on_conflict: None,
            returning: Vec::new(),
        }))
    }
}

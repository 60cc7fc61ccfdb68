//! The tables of `WITH`, with `SEARCH` and `CYCLE`.

use weir_types::{Error, Result};

use super::Parser;
use super::query::{bare_query, whole_table};
use crate::ast::{
    CommonTable, Cycle, Expr, ExprKind, Ident, Literal, ObjectName, Query, QueryBody, Search, Statement, With,
};

impl Parser<'_> {
    pub(super) fn common_table(&mut self) -> Result<CommonTable> {
        let name = self.name()?;
        let columns = self.optional_list(Self::name)?;
        self.expect("as")?;
        let inlined = self.eat_phrase("not", &["materialized"])?;
        let materialized = (inlined || self.eat("materialized")).then_some(!inlined);
        let query = self.parenthesized(Self::query_or_write)?;
        let search = self.at("search").then(|| self.search()).transpose()?;
        let cycle = self.at("cycle").then(|| self.cycle()).transpose()?;
        Ok(CommonTable { name, columns, materialized, query, search, cycle })
    }

    /// The query of `COPY (query) TO`. A write there is `WITH "COPY" AS (write) TABLE "COPY"`.
    pub(super) fn copied_query(&mut self) -> Result<Query> {
        let query = self.query_or_write()?;
        if !matches!(query.body, QueryBody::Write(_)) {
            return Ok(query);
        }
        let (name, position) = ("COPY".to_owned(), query.position);
        let body = whole_table(ObjectName { database: None, schema: None, name: name.clone(), position }, position);
        let name = Ident { name, position };
        let table = CommonTable { name, columns: Vec::new(), materialized: None, query, search: None, cycle: None };
        Ok(Query { with: Some(With { recursive: false, tables: vec![table] }), ..bare_query(body, position) })
    }

    fn query_or_write(&mut self) -> Result<Query> {
        let position = self.position();
        match self.data_statement()? {
            Statement::Query(query) => Ok(*query),
            Statement::Merge(_) => Err(Error::unsupported("MERGE within a query").at(position)),
            write => Ok(bare_query(QueryBody::Write(Box::new(write)), position)),
        }
    }

    fn search(&mut self) -> Result<Box<Search>> {
        let position = self.advance().start;
        let depth_first = self.either("depth", "breadth")?;
        self.expect_all(&["first", "by"])?;
        let columns = self.list(Self::name)?;
        self.expect("set")?;
        Ok(Box::new(Search { depth_first, columns, sequence: self.name()?, position }))
    }

    fn cycle(&mut self) -> Result<Box<Cycle>> {
        let position = self.advance().start;
        let columns = self.list(Self::name)?;
        self.expect("set")?;
        let mark = self.name()?;
        let mut values = [true, false].map(|truth| Expr { kind: ExprKind::Literal(Literal::Bool(truth)), position });
        if self.eat("to") {
            values[0] = self.mark_value()?;
            self.expect("default")?;
            values[1] = self.mark_value()?;
        }
        self.expect("using")?;
        Ok(Box::new(Cycle { columns, mark, values, path: self.name()?, position }))
    }

    /// A literal, perhaps with its type.
    fn mark_value(&mut self) -> Result<Expr> {
        let fault = self.unexpected();
        let value = self.restricted_expr()?;
        match &value.kind {
            ExprKind::Literal(_) => Ok(value),
            ExprKind::Cast { operand, .. } if matches!(operand.kind, ExprKind::Literal(_)) => Ok(value),
            _ => Err(fault),
        }
    }
}

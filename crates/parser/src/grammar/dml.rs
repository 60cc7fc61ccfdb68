//! `INSERT`, `UPDATE` and `DELETE`.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{
    Assignment, ConflictTarget, Delete, Expr, ExprKind, Ident, Insert, OnConflict, Overriding, Query, SelectItem,
    Statement, Update, With,
};

impl Parser<'_> {
    /// A query, `INSERT`, `UPDATE` or `DELETE`, with its `WITH` clause.
    pub(super) fn data_statement(&mut self) -> Result<Statement> {
        self.nested(|parser| {
            let position = parser.position();
            let with = parser.with()?;
            Ok(match parser.peek(0) {
                "insert" => Statement::Insert(parser.insert(with)?),
                "update" => Statement::Update(parser.update(with)?),
                "delete" => Statement::Delete(parser.delete(with)?),
                "merge" => return Err(parser.unsupported("MERGE")),
                _ => Statement::Query(Box::new(parser.query_under(with, position)?)),
            })
        })
    }

    fn insert(&mut self, with: Option<With>) -> Result<Box<Insert>> {
        self.expect_all(&["insert", "into"])?;
        self.refuse(&[(&["table"], "INSERT INTO TABLE")])?;
        // In `INSERT INTO stream VALUES (...)` the word is a table's name.
        let into_stream = self.is_name(1) && !matches!(self.peek(1), "values" | "overriding") && self.eat("stream");
        let table = self.object_name()?;
        let alias = self.after("as", Self::name)?;
        let columns = if self.at_parenthesized_query() { Vec::new() } else { self.optional_list(Self::target_column)? };
        let overriding = self.after("overriding", |parser| {
            let whose = if parser.either("system", "user")? { Overriding::System } else { Overriding::User };
            parser.expect("value").map(|()| whose)
        })?;
        let source = self.insert_source(columns.is_empty() && overriding.is_none())?;
        let on_conflict = self.at("on").then(|| self.on_conflict()).transpose()?;
        let returning = self.returning()?;
        Ok(Box::new(Insert { with, table, alias, into_stream, columns, source, overriding, on_conflict, returning }))
    }

    fn on_conflict(&mut self) -> Result<OnConflict> {
        let position = self.advance().start;
        self.expect("conflict")?;
        let target = self.conflict_target()?;
        self.expect("do")?;
        if self.eat("nothing") {
            return Ok(OnConflict { target, assignments: Vec::new(), filter: None, position });
        }
        self.expect_all(&["update", "set"])?;
        let assignments = self.list(Self::assignments)?.into_iter().flatten().collect();
        if target == ConflictTarget::Any {
            let message = "ON CONFLICT DO UPDATE requires inference specification or constraint name";
            return Err(error!(SYNTAX_ERROR, "{message}")
                .with_hint("For example, ON CONFLICT (column_name).")
                .at(position));
        }
        Ok(OnConflict { target, assignments, filter: self.after("where", Self::expr)?, position })
    }

    fn conflict_target(&mut self) -> Result<ConflictTarget> {
        if self.eat_phrase("on", &["constraint"])? {
            return self.name().map(ConflictTarget::Constraint);
        }
        if !self.at("(") {
            return Ok(ConflictTarget::Any);
        }
        let keys = self.parenthesized_list(|parser| {
            let key = parser.index_expr()?;
            let clause = match parser.peek(0) {
                "asc" | "desc" => "ASC/DESC",
                "nulls" => "NULLS FIRST/LAST",
                _ => return Ok(key),
            };
            Err(error!(INVALID_COLUMN_REFERENCE, "{clause} is not allowed in ON CONFLICT clause").at(key.position))
        })?;
        Ok(ConflictTarget::Keys { keys, predicate: self.after("where", Self::expr)? })
    }

    /// Tells `(SELECT ...)` from a list of columns or options.
    pub(super) fn at_parenthesized_query(&self) -> bool {
        let inner = (self.peek(1), self.peek(2));
        self.at("(") && matches!(inner, ("select" | "with" | "table" | "(", _) | ("values", "("))
    }

    fn insert_source(&mut self, may_default: bool) -> Result<Option<Query>> {
        if may_default && self.eat_phrase("default", &["values"])? { Ok(None) } else { self.query().map(Some) }
    }

    fn update(&mut self, with: Option<With>) -> Result<Box<Update>> {
        self.advance();
        let table = self.relation()?;
        let alias = self.target_alias()?;
        self.expect("set")?;
        let assignments = self.list(Self::assignments)?.into_iter().flatten().collect();
        let from = self.tables_after("from")?;
        let filter = self.target_filter()?;
        Ok(Box::new(Update { with, table, alias, assignments, from, filter, returning: self.returning()? }))
    }

    /// `column = value` or `(column, ...) = (value, ...)`
    fn assignments(&mut self) -> Result<Vec<Assignment>> {
        if !self.at("(") {
            let column = self.target_column()?;
            self.expect("=")?;
            return Ok(vec![Assignment { column, value: self.expr()? }]);
        }
        let columns = self.parenthesized_list(Self::target_column)?;
        self.expect("=")?;
        let source = self.expr()?;
        let fault = match source.kind {
            ExprKind::Row(values) if values.iter().any(|value| matches!(value.kind, ExprKind::Star(_))) => {
                Error::unsupported("assigning several columns from *")
            }
            ExprKind::Row(values) if values.len() == columns.len() => {
                return Ok(columns
                    .into_iter()
                    .zip(values)
                    .map(|(column, value)| Assignment { column, value })
                    .collect());
            }
            ExprKind::Row(_) => error!(SYNTAX_ERROR, "number of columns does not match number of values"),
            ExprKind::Subquery(_) => Error::unsupported("assigning several columns from one subquery"),
            _ => error!(
                FEATURE_NOT_SUPPORTED,
                "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression"
            ),
        };
        Err(fault.at(source.position))
    }

    fn delete(&mut self, with: Option<With>) -> Result<Box<Delete>> {
        self.expect_all(&["delete", "from"])?;
        let table = self.relation()?;
        let alias = self.target_alias()?;
        let using = self.tables_after("using")?;
        let filter = self.target_filter()?;
        Ok(Box::new(Delete { with, table, alias, using, filter, returning: self.returning()? }))
    }

    fn target_alias(&mut self) -> Result<Option<Ident>> {
        if self.eat("as") || (self.is_name(0) && !self.at("set")) { self.name().map(Some) } else { Ok(None) }
    }

    fn target_column(&mut self) -> Result<Ident> {
        let column = self.name()?;
        if self.at(".") {
            return Err(self
                .unsupported("assigning to a field of a column")
                .with_hint("A target column is written without its table's name."));
        }
        self.refuse(&[(&["["], "assigning to an element of an array")])?;
        Ok(column)
    }

    fn target_filter(&mut self) -> Result<Option<Expr>> {
        self.refuse(&[(&["where", "current", "of"], "WHERE CURRENT OF")])?;
        self.after("where", Self::expr)
    }

    fn returning(&mut self) -> Result<Vec<SelectItem>> {
        Ok(self.after("returning", |parser| parser.list(Self::select_item))?.unwrap_or_default())
    }
}

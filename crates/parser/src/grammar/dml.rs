//! `INSERT`, `UPDATE` and `DELETE`.

use weir_types::{Result, error};

use super::Parser;
use crate::ast::{
    Assignment, ConflictTarget, Delete, Expr, ExprKind, Ident, Insert, OnConflict, Overriding, Query, SelectItem,
    Statement, Step, Update, With,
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
                "merge" => Statement::Merge(parser.merge(with)?),
                _ => Statement::Query(Box::new(parser.query_under(with, position)?)),
            })
        })
    }

    fn insert(&mut self, with: Option<With>) -> Result<Box<Insert>> {
        self.expect_all(&["insert", "into"])?;
        self.refuse(&[(&["table"], "INSERT INTO TABLE within another statement or a program")])?;
        // In `INSERT INTO stream VALUES (...)` the word is a table's name.
        let into_stream = self.is_name(1) && !matches!(self.peek(1), "values" | "overriding") && self.eat("stream");
        let table = self.object_name()?;
        let alias = self.after("as", Self::name)?;
        let columns = if self.at_parenthesized_query() { Vec::new() } else { self.optional_list(Self::target_column)? };
        let (columns, paths): (Vec<_>, _) = columns.into_iter().unzip();
        let overriding = self.after("overriding", |parser| {
            let whose = if parser.either("system", "user")? { Overriding::System } else { Overriding::User };
            parser.expect("value").map(|()| whose)
        })?;
        let source = self.insert_source(columns.is_empty() && overriding.is_none())?;
        let on_conflict = self.at("on").then(|| self.on_conflict()).transpose()?;
        let returning = self.returning()?;
        Ok(Box::new(Insert {
            with,
            table,
            alias,
            into_stream,
            columns,
            paths,
            source,
            overriding,
            on_conflict,
            returning,
        }))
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
        let (filter, system_columns) = self.target_filter(alias.as_ref().map_or(&table.name, |it| &it.name))?;
        Ok(Box::new(Update {
            with,
            table,
            alias,
            assignments,
            from,
            filter,
            system_columns,
            returning: self.returning()?,
        }))
    }

    /// `column = value` or `(column, ...) = (value, ...)`
    pub(super) fn assignments(&mut self) -> Result<Vec<Assignment>> {
        if !self.at("(") {
            let column = self.target_column()?;
            self.expect("=")?;
            return Ok(vec![assignment(column, self.expr()?)]);
        }
        let columns = self.parenthesized_list(Self::target_column)?;
        self.expect("=")?;
        let mut source = self.expr()?;
        // Only the binder can count the columns of a `*`.
        if let ExprKind::Row(values) = &mut source.kind
            && values.iter().any(|value| matches!(value.kind, ExprKind::Star(_)))
        {
            let items = values.drain(..).map(|expr| SelectItem { expr, alias: None }).collect();
            let body = crate::ast::QueryBody::Select(Box::new(crate::ast::Select { items, ..Default::default() }));
            source.kind = ExprKind::Subquery(Box::new(super::query::bare_query(body, source.position)));
        }
        let fault = match source.kind {
            ExprKind::Row(values) if values.len() == columns.len() => {
                return Ok(columns.into_iter().zip(values).map(|(column, value)| assignment(column, value)).collect());
            }
            ExprKind::Row(_) => error!(SYNTAX_ERROR, "number of columns does not match number of values"),
            ExprKind::Subquery(query) => {
                let (query, count) = (std::sync::Arc::from(query), columns.len());
                let part = |(index, column)| {
                    let kind = ExprKind::SubqueryColumn { query: std::sync::Arc::clone(&query), index, count };
                    assignment(column, Expr { kind, position: source.position })
                };
                return Ok(columns.into_iter().enumerate().map(part).collect());
            }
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
        let (filter, system_columns) = self.target_filter(alias.as_ref().map_or(&table.name, |it| &it.name))?;
        Ok(Box::new(Delete { with, table, alias, using, filter, system_columns, returning: self.returning()? }))
    }

    pub(super) fn target_alias(&mut self) -> Result<Option<Ident>> {
        if self.eat("as") || (self.is_name(0) && !self.at("set")) { self.name().map(Some) } else { Ok(None) }
    }

    /// A column, and the way to a part of it.
    pub(super) fn target_column(&mut self) -> Result<(Ident, Vec<Step>)> {
        let column = self.name()?;
        let path = self.nested(|parser| std::iter::from_fn(|| parser.step().transpose()).collect())?;
        Ok((column, path))
    }

    /// Also tells whether the target needs its system columns. `CURRENT OF c` compares its `ctid` with the cursor's.
    fn target_filter(&mut self, target: &str) -> Result<(Option<Expr>, bool)> {
        if !self.eat_all(&["where", "current", "of"]) {
            return Ok((self.after("where", Self::expr)?, self.spells_system_column()));
        }
        let Ident { name, position } = self.name()?;
        let at = |kind| Expr { kind, position };
        let column = |column: &str| at(ExprKind::Column(vec![target.to_owned(), column.to_owned()]));
        let arguments = vec![at(ExprKind::Literal(crate::ast::Literal::String(name))), column("tableoid")];
        let right = Box::new(at(super::call::builtin("cursor_ctid", arguments, position)));
        Ok((Some(at(ExprKind::Binary { operator: "=".to_owned(), left: Box::new(column("ctid")), right })), true))
    }

    fn returning(&mut self) -> Result<Vec<SelectItem>> {
        Ok(self.after("returning", |parser| parser.list(Self::select_item))?.unwrap_or_default())
    }
}

fn assignment((column, path): (Ident, Vec<Step>), value: Expr) -> Assignment {
    if path.is_empty() {
        return Assignment { column, value };
    }
    let value = Expr { position: column.position, kind: ExprKind::Replace { path, value: Box::new(value) } };
    Assignment { column, value }
}

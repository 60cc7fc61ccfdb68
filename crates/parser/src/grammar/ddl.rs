//! `CREATE`, `DROP` and `TRUNCATE`.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{
    CreateIndex, CreateLiveView, CreateSchema, CreateStream, CreateTable, CreateTableAs, DropObjects, Expr, ExprKind,
    Ident, IndexKey, NamedOption, ObjectKind, ObjectName, OnCommit, Statement, Truncate,
};

/// The kinds of object, of PostgreSQL and of Weir, that `CREATE`, `ALTER` and `DROP` can name. Longer names come
/// before their prefixes.
#[rustfmt::skip]
const KINDS: &[&str] = &[
    "access method", "aggregate", "aging rule", "calendar", "cast", "cluster", "collation", "connection",
    "constraint trigger", "conversion", "database", "dataflow", "default conversion", "default privileges",
    "event trigger", "expectation", "extension", "foreign data wrapper", "foreign table", "function", "group",
    "hierarchy", "index", "job", "language", "large object", "live view", "matcher", "materialized view", "model",
    "operator class", "operator family", "operator", "owned", "policy", "procedural language", "procedure",
    "property graph", "publication", "recursive view", "role", "routine", "rule", "schema", "secret", "sequence",
    "server", "sink", "source", "statistics", "stream", "subscription", "system", "tablespace", "text search", "tier",
    "token", "transform", "trigger", "trusted language", "user mapping", "user", "view",
];

impl Parser<'_> {
    pub(super) fn create(&mut self) -> Result<Statement> {
        let position = self.advance().start;
        let or_replace = self.eat_phrase("or", &["replace"])?;
        let temporary = self.temporary();
        if temporary && !matches!(self.peek(0), "table" | "sequence" | "view" | "recursive") {
            return Err(self.unexpected());
        }
        let unlogged = self.eat("unlogged");
        let plain = !or_replace && !unlogged;
        match self.peek(0) {
            "table" if !or_replace => self.create_table(unlogged, temporary),
            "view" if unlogged => {
                Err(error!(SYNTAX_ERROR, "views cannot be unlogged because they do not have storage"))
            }
            "view" | "recursive" if !unlogged => self.create_view(or_replace, temporary),
            "materialized" if plain => self.create_materialized_view(),
            "function" if !unlogged => self.create_function(or_replace),
            "sequence" if !or_replace => self.create_sequence(unlogged, temporary),
            "stream" => self.create_stream(or_replace, unlogged),
            "live" if !unlogged => self.create_live_view(or_replace),
            "index" | "unique" if plain => self.create_index(),
            "schema" if plain => self.create_schema(),
            "index" | "schema" | "live" | "sequence" => Err(self.unexpected()),
            _ => Err(self.other_kind("CREATE", position)),
        }
    }

    pub(super) fn drop_objects(&mut self) -> Result<Statement> {
        let position = self.advance().start;
        if matches!(self.peek(0), "function" | "routine") {
            return self.drop_functions();
        }
        self.refuse(&[(&["index", "concurrently"], "DROP INDEX CONCURRENTLY")])?;
        let (kind, _) = self.object_kind().ok_or_else(|| self.other_kind("DROP", position))?;
        let if_exists = self.if_exists();
        let names = self.list(|parser| match kind {
            ObjectKind::Schema => {
                let Ident { name, position } = parser.name()?;
                Ok(ObjectName { database: None, schema: None, name, position })
            }
            _ => parser.object_name(),
        })?;
        Ok(Statement::Drop(DropObjects { kind, names, if_exists, cascade: self.cascade() }))
    }

    pub(super) fn truncate(&mut self) -> Result<Statement> {
        self.advance();
        self.eat("table");
        let tables = self.list(Self::relation)?;
        let restart_identity =
            !self.eat_phrase("continue", &["identity"])? && self.eat_phrase("restart", &["identity"])?;
        Ok(Statement::Truncate(Truncate { tables, restart_identity, cascade: self.cascade() }))
    }

    pub(super) fn cascade(&mut self) -> bool {
        !self.eat("restrict") && self.eat("cascade")
    }

    /// The error for a kind of object that `verb`, at `position`, does not take.
    pub(super) fn other_kind(&self, verb: &str, position: usize) -> Error {
        match KINDS.iter().find(|kind| kind.split(' ').enumerate().all(|(ahead, word)| self.peek(ahead) == word)) {
            Some(kind) => Error::unsupported(format!("{verb} {}", kind.to_uppercase())).at(position),
            None => self.unexpected(),
        }
    }

    fn create_table(&mut self, unlogged: bool, temporary: bool) -> Result<Statement> {
        self.advance();
        let if_not_exists = self.if_not_exists()?;
        let name = self.new_name(temporary)?;
        self.refuse(&[(&["of"], "a typed table (OF)"), (&["partition", "of"], "PARTITION OF")])?;
        // The columns of CREATE TABLE AS have no types.
        if self.at("(") && !(self.is_name(1) && matches!(self.peek(2), "," | ")")) {
            let (columns, constraints, likes) = self.elements(&name)?;
            let (options, on_commit, tablespace) = self.table_storage()?;
            let table = CreateTable {
                name,
                unlogged,
                if_not_exists,
                on_commit,
                likes,
                columns,
                constraints,
                options,
                tablespace,
            };
            return Ok(Statement::CreateTable(Box::new(table)));
        }
        let columns = self.optional_list(Self::name)?;
        let (options, on_commit, tablespace) = self.table_storage()?;
        self.expect("as")?;
        self.refuse(&[(&["execute"], "CREATE TABLE AS EXECUTE")])?;
        let query = self.query()?;
        let with_data = self.data_clause()?;
        let table =
            CreateTableAs { name, unlogged, if_not_exists, columns, options, tablespace, on_commit, query, with_data };
        Ok(Statement::CreateTableAs(Box::new(table)))
    }

    fn table_storage(&mut self) -> Result<(Vec<NamedOption>, Option<OnCommit>, Option<Ident>)> {
        self.refuse(&[
            (&["inherits"], "INHERITS"),
            (&["partition", "by"], "PARTITION BY"),
            (&["using"], "a table access method (USING)"),
        ])?;
        let options = if self.eat_phrase("without", &["oids"])? { Vec::new() } else { self.with_options()? };
        Ok((options, self.on_commit()?, self.after("tablespace", Self::name)?))
    }

    fn create_stream(&mut self, or_replace: bool, unlogged: bool) -> Result<Statement> {
        self.advance();
        let if_not_exists = self.unless_replacing(or_replace)?;
        let name = self.object_name()?;
        let ((columns, constraints, likes), options) = (self.elements(&name)?, self.with_options()?);
        if let Some(like) = likes.first() {
            return Err(Error::unsupported("CREATE STREAM with LIKE").at(like.table.position));
        }
        let stream = CreateStream { name, unlogged, or_replace, if_not_exists, columns, constraints, options };
        Ok(Statement::CreateStream(Box::new(stream)))
    }

    fn create_live_view(&mut self, or_replace: bool) -> Result<Statement> {
        self.expect_all(&["live", "view"])?;
        let if_not_exists = self.unless_replacing(or_replace)?;
        let name = self.object_name()?;
        let columns = self.optional_list(Self::name)?;
        let mut options = self.with_options()?;
        self.expect("as")?;
        let query = self.sourced(Self::query)?;
        options.extend(self.with_options()?);
        let view = CreateLiveView { name, or_replace, if_not_exists, columns, options, query };
        Ok(Statement::CreateLiveView(Box::new(view)))
    }

    /// `IF NOT EXISTS`, which contradicts `OR REPLACE`.
    fn unless_replacing(&mut self, or_replace: bool) -> Result<bool> {
        let position = self.position();
        let if_not_exists = self.if_not_exists()?;
        if if_not_exists && or_replace {
            return Err(error!(SYNTAX_ERROR, "OR REPLACE and IF NOT EXISTS cannot be used together").at(position));
        }
        Ok(if_not_exists)
    }

    fn create_schema(&mut self) -> Result<Statement> {
        const ELEMENTS: &str = "a statement within CREATE SCHEMA";
        self.advance();
        let if_not_exists = self.if_not_exists()?;
        let name = (!self.at("authorization")).then(|| self.name()).transpose()?;
        let owner = self.after("authorization", Self::role_name)?;
        self.refuse(&[(&["create"], ELEMENTS), (&["grant"], ELEMENTS)])?;
        Ok(Statement::CreateSchema(CreateSchema { name, owner, if_not_exists }))
    }

    fn create_index(&mut self) -> Result<Statement> {
        let unique = self.eat("unique");
        self.expect("index")?;
        self.refuse(&[(&["concurrently"], "CREATE INDEX CONCURRENTLY")])?;
        let if_not_exists = self.if_not_exists()?;
        let name = if if_not_exists || !self.at("on") { Some(self.name()?) } else { None };
        self.expect("on")?;
        let table = self.relation()?;
        let method = self.after("using", Self::name)?;
        let keys = self.parenthesized_list(Self::index_key)?;
        let (include, nulls_not_distinct) = (self.included_columns()?, self.nulls_not_distinct()?);
        let options = self.with_options()?;
        let tablespace = self.after("tablespace", Self::name)?;
        let predicate = self.after("where", |parser| parser.sourced(Self::expr))?;
        let index = CreateIndex {
            name,
            table,
            unique,
            if_not_exists,
            method,
            keys,
            include,
            nulls_not_distinct,
            predicate,
            options,
            tablespace,
        };
        Ok(Statement::CreateIndex(Box::new(index)))
    }

    fn index_key(&mut self) -> Result<IndexKey> {
        let expr = self.sourced(Self::index_expr)?;
        let (descending, nulls_first) = self.direction();
        Ok(IndexKey { expr, descending, nulls_first })
    }

    /// A column, a call, or any expression in parentheses.
    pub(super) fn index_expr(&mut self) -> Result<Expr> {
        let expr = match (self.peek(0), self.peek(1)) {
            ("(", _) => self.parenthesized(Self::expr),
            (_, "(" | ".") if self.class(0).is_some() => self.nested(Self::primary),
            _ => self.name().map(|name| Expr { kind: ExprKind::Column(vec![name.name]), position: name.position }),
        }?;
        self.refuse(&[(&["collate"], "COLLATE in an index")])?;
        if self.is_name(0) && !self.at("nulls") {
            return Err(self.unsupported("an operator class"));
        }
        Ok(expr)
    }
}

//! `CREATE`, `DROP` and `TRUNCATE`.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{
    CreateIndex, CreateLiveView, CreateSchema, CreateStream, CreateTable, CreateTableAs, DropNamed, DropObjects, Expr,
    ExprKind, Ident, NamedOption, ObjectKind, ObjectName, OnCommit, Statement, Truncate, TypeName,
};

/// The kinds of object, of PostgreSQL and of Weir, that `CREATE`, `ALTER` and `DROP` can name. Longer names come
/// before their prefixes.
#[rustfmt::skip]
const KINDS: &[&str] = &[
    "access method", "aggregate", "aging rule", "assertion", "calendar", "cast", "cluster", "collation", "connection",
    "constraint trigger", "conversion", "database", "dataflow", "default conversion", "default privileges",
    "event trigger", "expectation", "extension", "foreign data wrapper", "foreign table", "function", "group",
    "hierarchy", "index", "job", "language", "large object", "live view", "matcher", "materialized view", "model",
    "operator class", "operator family", "operator", "owned", "policy", "procedural language", "procedure",
    "property graph", "publication", "recursive view", "role", "routine", "rule", "schema", "secret", "sequence",
    "server", "sink", "source", "statistics", "stream", "subscription", "system", "tablespace", "tier",
    "text search parser", "text search template", "token", "transform", "trigger", "trusted language",
    "trusted procedural language", "user mapping", "user", "view",
];

struct Storage {
    method: Option<Ident>,
    options: Vec<NamedOption>,
    on_commit: Option<OnCommit>,
    tablespace: Option<Ident>,
}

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
            "materialized" if unlogged => Err(error!(FEATURE_NOT_SUPPORTED, "materialized views cannot be unlogged")),
            "materialized" if plain => self.create_materialized_view(),
            "function" | "procedure" if !unlogged => self.create_function(or_replace),
            "aggregate" if !unlogged => self.create_aggregate(or_replace),
            "trigger" | "constraint" if !unlogged => self.create_trigger(or_replace),
            "sequence" if !or_replace => self.create_sequence(unlogged, temporary),
            "stream" => self.create_stream(or_replace, unlogged),
            "live" if !unlogged => self.create_live_view(or_replace),
            "dataflow" if !unlogged => self.create_dataflow(or_replace),
            "expectation" if !unlogged => self.create_expectation(or_replace),
            "matcher" if !unlogged => self.create_matcher(or_replace),
            "model" if !unlogged => self.create_model(or_replace),
            "job" if !unlogged => self.create_job(or_replace, position),
            "token" if !unlogged => self.create_token(or_replace),
            _ if !unlogged && let Some(kind) = self.federated_kind(0) => self.create_federated(kind, or_replace),
            "text" if plain && let Some(kind) = self.search_kind() => self.create_search(kind),
            "index" | "unique" if plain => self.create_index(),
            "schema" if plain => self.create_schema(),
            "index" | "schema" | "live" | "sequence" | "dataflow" | "expectation" | "job" | "matcher" | "model"
            | "token" => Err(self.unexpected()),
            _ if self.federated_kind(0).is_some() => Err(self.unexpected()),
            _ => Err(self.other_kind("CREATE", position)),
        }
    }

    pub(super) fn drop_objects(&mut self) -> Result<Statement> {
        let position = self.advance().start;
        if let Some(class) = self.routine_class() {
            return self.drop_functions(class);
        }
        if self.at("trigger") {
            return self.drop_trigger();
        }
        if let Some(kind) = self.named_kind() {
            let (if_exists, names) = (self.if_exists(), self.list(Self::object_name)?);
            return Ok(Statement::DropNamed(DropNamed { kind, names, if_exists, cascade: self.cascade() }));
        }
        let (kind, _) = self.object_kind().ok_or_else(|| self.other_kind("DROP", position))?;
        let concurrently = kind == ObjectKind::Index && self.eat("concurrently");
        let if_exists = self.if_exists();
        let names = self.list(|parser| match kind {
            ObjectKind::Schema => {
                let Ident { name, position } = parser.name()?;
                Ok(ObjectName { database: None, schema: None, name, position })
            }
            _ => parser.object_name(),
        })?;
        Ok(Statement::Drop(DropObjects { kind, names, if_exists, cascade: self.cascade(), concurrently }))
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
        if unlogged && name.schema.as_deref() == Some(crate::ast::TEMP_SCHEMA) {
            let error =
                error!(INVALID_TABLE_DEFINITION, "only temporary relations may be created in temporary schemas");
            return Err(error.at(name.position));
        }
        self.refuse(&[(&["partition", "of"], "PARTITION OF")])?;
        let of_type = self.after("of", Self::object_name)?.map(|ObjectName { schema, name, position, .. }| TypeName {
            schema,
            name,
            modifiers: Vec::new(),
            array: false,
            position,
        });
        // The columns of CREATE TABLE AS have no types.
        if of_type.is_some() || (self.at("(") && !(self.is_name(1) && matches!(self.peek(2), "," | ")"))) {
            let (columns, constraints, likes) = match &of_type {
                Some(ty) => self.typed_elements(&name, ty).map(|(columns, all)| (columns, all, Vec::new()))?,
                None => self.elements(&name)?,
            };
            let Storage { method, options, on_commit, tablespace } = self.table_storage()?;
            let table = CreateTable {
                name,
                unlogged,
                if_not_exists,
                on_commit,
                of_type,
                method,
                likes,
                columns,
                constraints,
                options,
                tablespace,
            };
            return Ok(Statement::CreateTable(Box::new(table)));
        }
        let columns = self.optional_list(Self::name)?;
        let Storage { method, options, on_commit, tablespace } = self.table_storage()?;
        self.expect("as")?;
        let (query, with_data) = ((), true);
        let head = CreateTableAs {
            name,
            unlogged,
            if_not_exists,
            columns,
            options,
            tablespace,
            on_commit,
            method,
            query,
            with_data,
        };
        if self.at("execute") {
            let table = head.with_query(self.execute()?);
            return Ok(Statement::CreateTableAsExecute(Box::new(CreateTableAs {
                with_data: self.data_clause()?,
                ..table
            })));
        }
        let table = head.with_query(self.query()?);
        Ok(Statement::CreateTableAs(Box::new(CreateTableAs { with_data: self.data_clause()?, ..table })))
    }

    fn table_storage(&mut self) -> Result<Storage> {
        self.refuse(&[(&["inherits"], "INHERITS"), (&["partition", "by"], "PARTITION BY")])?;
        let method = self.after("using", Self::name)?;
        let options = if self.eat_phrase("without", &["oids"])? { Vec::new() } else { self.with_options()? };
        Ok(Storage { method, options, on_commit: self.on_commit()?, tablespace: self.after("tablespace", Self::name)? })
    }

    fn create_stream(&mut self, or_replace: bool, unlogged: bool) -> Result<Statement> {
        self.advance();
        let if_not_exists = self.unless_replacing(or_replace)?;
        let name = self.object_name()?;
        let ((columns, constraints, watermark), options) = (self.stream_elements(&name)?, self.with_options()?);
        let stream =
            CreateStream { name, unlogged, or_replace, if_not_exists, columns, constraints, watermark, options };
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
    pub(super) fn unless_replacing(&mut self, or_replace: bool) -> Result<bool> {
        let position = self.position();
        let if_not_exists = self.if_not_exists()?;
        if if_not_exists && or_replace {
            return Err(error!(SYNTAX_ERROR, "OR REPLACE and IF NOT EXISTS cannot be used together").at(position));
        }
        Ok(if_not_exists)
    }

    fn create_schema(&mut self) -> Result<Statement> {
        self.advance();
        let if_not_exists = self.if_not_exists()?;
        let name = (!self.at("authorization")).then(|| self.name()).transpose()?;
        let owner = self.after("authorization", Self::role_name)?;
        let elements = self.schema_elements(if_not_exists)?;
        Ok(Statement::CreateSchema(CreateSchema { name, owner, elements, if_not_exists }))
    }

    fn create_index(&mut self) -> Result<Statement> {
        let unique = self.eat("unique");
        self.expect("index")?;
        let concurrently = self.eat("concurrently");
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
            concurrently,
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

    /// A key in `ON CONFLICT`.
    pub(super) fn index_expr(&mut self) -> Result<Expr> {
        let expr = self.key_expr()?;
        self.refuse(&[(&["collate"], "COLLATE in ON CONFLICT")])?;
        if self.is_name(0) && !self.at("nulls") {
            return Err(self.unsupported("an operator class in ON CONFLICT"));
        }
        Ok(expr)
    }

    /// A column, a call, or any expression in parentheses.
    pub(super) fn key_expr(&mut self) -> Result<Expr> {
        match (self.peek(0), self.peek(1)) {
            ("(", _) => self.parenthesized(Self::expr),
            (_, "(" | ".") if self.class(0).is_some() => self.nested(Self::primary),
            _ => self.name().map(|name| Expr { kind: ExprKind::Column(vec![name.name]), position: name.position }),
        }
    }

    /// The statements within `CREATE SCHEMA`.
    fn schema_elements(&mut self, if_not_exists: bool) -> Result<Vec<Statement>> {
        let mut elements = Vec::new();
        while self.at("create") || self.at("grant") {
            let position = self.position();
            if if_not_exists {
                let message = "CREATE SCHEMA IF NOT EXISTS cannot include schema elements";
                return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").at(position));
            }
            #[rustfmt::skip]
            let starts = [
                "constraint", "global", "index", "local", "or", "recursive", "sequence", "table", "temp", "temporary",
                "trigger", "unique", "unlogged", "view",
            ];
            if self.at("create") && !starts.contains(&self.peek(1)) {
                self.advance();
                return Err(self.unexpected());
            }
            elements.push(self.statement()?);
        }
        Ok(elements)
    }
}

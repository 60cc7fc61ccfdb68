//! Definitions as SQL, in PostgreSQL's form: what the `pg_get_` functions, the system views and `SHOW CREATE` print.

mod create;
mod federation;
mod functions;
mod model;
mod routine;
mod table;
mod tree;

use std::cell::RefCell;

pub use create::{counting, creation, show_create};
pub use functions::FUNCTIONS;
pub use tree::Tree;
use weir_functions::Context;
use weir_parser::ast::TEMP_SCHEMA;
use weir_parser::quote_identifier;
use weir_plan::{Environment, Layout, Reads, StoredExpr, Table, TableColumn, is_temporary};
use weir_types::{Result, Type};

use crate::catalog::{Catalog, Planning};
use crate::database::Shared;
use crate::session::{Session, SessionContext};
use crate::stack;

/// Prints for one connection: a name has its schema just if the search path would not find it.
pub struct Writer<'a> {
    context: &'a SessionContext,
    shared: &'a Shared,
    catalog: &'a Catalog,
    search_path: Vec<String>,
    layout: Layout,
}

impl<'a> Writer<'a> {
    pub fn new(context: &'a SessionContext, shared: &'a Shared, layout: Layout) -> Writer<'a> {
        Writer { context, shared, catalog: &context.catalog, search_path: context.search_path(true), layout }
    }

    /// In the plain layout.
    pub fn of(session: &'a Session) -> Writer<'a> {
        Writer::new(&session.context, &session.shared, Layout::new(false))
    }

    /// In the pretty layout, with a schema to every name.
    pub fn portable(session: &'a Session, is_stable: bool) -> Writer<'a> {
        let layout = Layout { is_stable, ..Layout::new(true) };
        Writer { search_path: vec!["pg_catalog".to_owned()], layout, ..Writer::of(session) }
    }

    /// `None` for a relation that is no view.
    pub fn view(&self, view: &Table) -> Result<Option<String>> {
        let Some(definition) = view.definition() else { return Ok(None) };
        self.lend(|env| weir_plan::print_view(view, definition, self.layout, env)).map(|query| Some(query + ";"))
    }

    pub fn expr(&self, stored: &StoredExpr, reads: Reads) -> Result<String> {
        self.lend(|env| weir_plan::print_expr(stored, reads, self.layout, env))
    }

    /// The `USING` or `WITH CHECK` of a policy on this table.
    pub fn condition(&self, table: &Table, condition: Option<&weir_plan::ViewDefinition>) -> Result<Option<String>> {
        condition.map(|it| self.lend(|env| weir_plan::print_condition(it, table, self.layout, env))).transpose()
    }

    /// Or the expression of a generated column.
    pub fn default(&self, table: &Table, column: &TableColumn) -> Result<Option<String>> {
        let reads = if column.generated { Reads::Generated(table, column.ty) } else { Reads::Nothing(column.ty) };
        column.default.as_ref().map(|default| self.expr(default, reads)).transpose()
    }

    /// The table that a definition is about. The plain layout gives it its schema whatever the search path.
    pub fn subject_name(&self, table: &Table) -> String {
        if self.layout.is_pretty { self.relation_name(table) } else { qualified(&table.schema, &table.name) }
    }

    pub fn name_of_relation(&self, id: weir_plan::ObjectId) -> Option<String> {
        self.catalog.relation(id).map(|relation| self.relation_name(&relation.table))
    }

    pub fn name_of_function(&self, id: weir_plan::ObjectId) -> Option<String> {
        let routine = self.catalog.routine(id)?;
        let is_twin = |other: &std::sync::Arc<weir_plan::Routine>| other.input_patterns().eq(routine.input_patterns());
        let first = self.search_path.iter().find(|it| self.catalog.routines(it, &routine.name).iter().any(is_twin));
        Some(match first.is_some_and(|schema| *schema == routine.schema && !is_temporary(schema)) {
            true => quote_identifier(&routine.name).into_owned(),
            false => qualified(&routine.schema, &routine.name),
        })
    }

    /// The comment on what `COMMENT ON` calls `subject`. `column` counts from 1, and is 0 for the object itself.
    pub fn comment(&self, id: weir_plan::ObjectId, column: usize, subject: &str) -> Option<&'a str> {
        let is_constraint = subject.starts_with("CONSTRAINT ");
        let mut comments = self.catalog.comments(id).filter(|it| !it.text.is_empty());
        let found = comments.find(|it| it.column == column as i32 && (it.catalog == "pg_constraint") == is_constraint);
        found.map(|comment| &*comment.text)
    }

    pub fn pattern_text(&self, pattern: weir_functions::Pattern) -> String {
        if let weir_functions::Pattern::Exact(ty) = pattern { self.type_text(ty) } else { pattern.to_string() }
    }

    pub fn type_text(&self, ty: Type) -> String {
        self.lend(|env| weir_plan::type_text(ty, env))
    }

    fn relation_name(&self, table: &Table) -> String {
        let found = self.search_path.iter().find_map(|schema| self.catalog.holder(schema, &table.name));
        match found {
            Some(found) if found.table.id == table.id => quote_identifier(&table.name).into_owned(),
            _ => qualified(&table.schema, &table.name),
        }
    }

    fn lend<T>(&self, print: impl FnOnce(&Environment) -> T) -> T {
        let catalog = &Planning {
            catalog: self.catalog,
            store: &self.shared.store,
            user: None,
            found: &RefCell::default(),
            offers: None,
            step: None,
            answers_from_views: false,
        };
        let (functions, search_path, context) = (&self.shared.functions, &self.search_path, self.context);
        stack::deep(|| {
            print(&Environment { catalog, functions, search_path, context, expand: &[], files: None, remote: None })
        })
    }
}

pub fn qualified(schema: &str, name: &str) -> String {
    let schema = if is_temporary(schema) { TEMP_SCHEMA } else { schema };
    format!("{}.{}", quote_identifier(schema), quote_identifier(name))
}

/// As `WITH` lists them.
fn option_list(options: &[(String, String)]) -> String {
    let option = |(name, value): &(String, String)| match quote_identifier(value) == **value {
        true => format!("{name}={value}"),
        false => format!("{name}={}", weir_parser::quote_literal(value)),
    };
    Vec::from_iter(options.iter().map(option)).join(", ")
}

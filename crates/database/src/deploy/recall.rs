//! The columns that the server's views and functions have found in files and remote tables.
//!
//! A scratch database makes those objects again, which would take the files and the other systems to be there still.
//! With the columns that the server's object of the same name has kept, it does not.

use std::collections::VecDeque;

use weir_parser::ast::{ModelStatement, ObjectName, Statement};
use weir_plan::ViewDefinition;
use weir_types::{Result, Type};

use crate::catalog::{Catalog, Object};
use crate::session::Session;

type Columns = Vec<(String, Type)>;

/// The server's views, functions and models that read from outside, each with its schema and its name.
pub struct Readers<'a>(Vec<((&'a str, &'a str), &'a ViewDefinition)>);

#[derive(Clone, Default)]
pub struct Recalled {
    tables: Vec<(ObjectName, Columns)>,
    /// In the order in which the binder comes to their calls.
    files: VecDeque<Columns>,
}

impl<'a> Readers<'a> {
    pub fn of(server: &'a Catalog) -> Readers<'a> {
        let reader = |object: &'a Object| {
            let definition = match object {
                Object::Relation(it) => it.table.definition()?,
                Object::Function(it) => &it.body,
                Object::Model(it) => it.training()?.query.as_ref()?,
                _ => return None,
            };
            object.schema_and_name().zip(Some(definition).filter(|it| !it.files.is_empty()))
        };
        Readers(server.objects().into_iter().filter_map(reader).collect())
    }

    /// `None` unless the statement creates a namesake of one.
    pub fn recall(&self, statement: &Statement) -> Option<Recalled> {
        let name = match statement {
            Statement::CreateView(it) => &it.name,
            Statement::CreateMaterializedView(it) => &it.name,
            Statement::CreateFunction(it) => &it.name,
            Statement::Model(it) if let ModelStatement::Create(create) = &**it => &create.name,
            _ => return None,
        };
        let mut recalled = None::<Recalled>;
        for ((schema, own), definition) in &self.0 {
            if *own == name.name && name.schema.as_ref().is_none_or(|wanted| wanted == schema) {
                recalled.get_or_insert_default().add(definition);
            }
        }
        recalled
    }
}

impl Recalled {
    pub fn connections(&self) -> impl Iterator<Item = &String> {
        self.tables.iter().filter_map(|(name, _)| name.database.as_ref())
    }

    /// Does some work in a scratch database, with these columns in place of what is out there.
    pub fn lend(&self, scratch: &mut Session, work: impl FnOnce(&mut Session) -> Result<()>) -> Result<()> {
        let shared = scratch.shared.clone();
        let set = |recalled| shared.links.original.get().map(|it| *it.recalled.lock() = recalled);
        set(self.clone());
        let outcome = work(scratch);
        set(Recalled::default());
        outcome
    }

    fn add(&mut self, definition: &ViewDefinition) {
        for kept in &definition.files {
            let column =
                |(name, oid, modifier): &(String, u32, i32)| Some((name.clone(), Type::from_oid(*oid, *modifier)?));
            let columns = kept.columns.iter().filter_map(column).collect();
            match definition.sql.get(kept.position..).and_then(weir_parser::leading_name) {
                Some(name) if name.database.is_some() => self.tables.push((name, columns)),
                _ => self.files.push_back(columns),
            }
        }
    }
}

impl Session {
    pub fn recalled_table(&self, connection: &str, (schema, table): (&str, &str)) -> Option<Columns> {
        let recalled = self.shared.links.original.get()?.recalled.lock();
        let is_it = |name: &ObjectName| {
            (name.database.as_deref(), name.schema.as_deref(), &*name.name) == (Some(connection), Some(schema), table)
        };
        recalled.tables.iter().find(|(name, _)| is_it(name)).map(|(_, columns)| columns.clone())
    }

    /// Those of the next call that reads files. They go round, since a query may be bound more than once.
    pub fn recalled_file(&self) -> Option<Columns> {
        let files = &mut self.shared.links.original.get()?.recalled.lock().files;
        files.pop_front().inspect(|columns| files.push_back(columns.clone()))
    }
}

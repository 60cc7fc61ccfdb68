//! Finding the objects of Weir's own kinds by their names.

use weir_parser::ast::NamedKind;
use weir_storage::TableId;

use super::database::Listed;
use super::{Catalog, Object};

impl Catalog {
    /// In order of id, each with its schema and its name.
    pub fn all_named(&self, kind: NamedKind) -> impl Iterator<Item = (&Object, &str, &str)> {
        self.listed_of(kind).filter_map(|object| match object {
            Object::Expectation(it) => Some((object, &*self.relation(it.table)?.table.schema, &*it.name)),
            _ => object.schema_and_name().map(|(schema, name)| (object, schema, name)),
        })
    }

    pub fn named(&self, kind: NamedKind, schema: &str, name: &str) -> Option<&Object> {
        self.all_named(kind).find(|it| (it.1, it.2) == (schema, name)).map(|(object, ..)| object)
    }

    pub(super) fn listed_of(&self, kind: NamedKind) -> impl Iterator<Item = &Object> {
        self.listed.members(&Listed::Named(kind)).filter_map(|id| self.object(id))
    }
}

impl Object {
    /// Its own tables in storage, which the catalog does not list.
    pub fn hidden_tables(&self) -> Vec<TableId> {
        match self {
            Object::Dataflow(dataflow) => vec![dataflow.progress, dataflow.verdicts],
            Object::Expectation(expectation) => vec![TableId(expectation.counts.0)],
            Object::Job(job) => vec![job.runs],
            Object::Model(model) => model.weights.iter().map(|weights| weights.table).collect(),
            Object::Pipe(pipe) => vec![pipe.state],
            _ => Vec::new(),
        }
    }
}

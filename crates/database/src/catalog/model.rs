//! A model's definition, and where its weights are.
//!
//! A model outlives the tables that it was trained on, so it depends on nothing. Its query is only remembered, for as
//! long as all that it names is there.

use std::sync::Arc;

use weir_parser::ast::NamedKind;
use weir_plan::{ObjectId, Table, TableColumn, TableKind, ViewDefinition};
use weir_storage::TableId;
use weir_types::{Privileges, Result, Timestamp, Type, error};

use super::{Catalog, Object};
use crate::model::Slot;

#[derive(Clone)]
pub struct Model {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
    pub recipe: Recipe,
    /// `None` until it is trained, and in a deployment's scratch database.
    pub weights: Option<Weights>,
}

#[derive(Clone)]
pub enum Recipe {
    Trained(Box<Training>),
    /// From a hub or a folder, as that was written.
    Loaded(String),
}

#[derive(Clone)]
pub struct Training {
    /// Those of its `WITH` clause, checked and in one order. The first is its `type`.
    pub options: Vec<(String, String)>,
    /// Of the rows that it learns from, each with the built-in type as which the model takes or gives it.
    pub columns: Vec<(String, Type)>,
    /// `None` if it had none that could run again.
    pub query: Option<ViewDefinition>,
}

#[derive(Clone)]
pub struct Weights {
    /// Their own table in storage, which the catalog does not list. It never changes: new weights get another.
    pub table: TableId,
    /// In the order in which the table has them, each with its size.
    pub files: Vec<(String, u64)>,
    pub created: Timestamp,
    pub origin: WeightsOrigin,
    pub slot: Arc<Slot>,
}

#[derive(Clone)]
pub enum WeightsOrigin {
    Rows(u64),
    Transformer {
        labels_words: bool,
        architecture: String,
        labels: Vec<String>,
        parameters: u64,
        commit: Option<String>,
    },
}

impl Model {
    pub fn training(&self) -> Option<&Training> {
        if let Recipe::Trained(training) = &self.recipe { Some(training) } else { None }
    }

    /// As `sys.models` has it.
    pub fn kind(&self) -> &str {
        match (&self.recipe, self.labels_words()) {
            (Recipe::Trained(training), _) => training.option("type").unwrap_or_default(),
            (_, Some(true)) => "token_classifier",
            (_, Some(false)) => "sequence_classifier",
            (_, None) => "transformer",
        }
    }

    /// `None` for all but a transformer that has been loaded.
    pub fn labels_words(&self) -> Option<bool> {
        match self.weights.as_ref()?.origin {
            WeightsOrigin::Transformer { labels_words, .. } => Some(labels_words),
            WeightsOrigin::Rows(_) => None,
        }
    }

    /// Its query in the form of a view that is in no catalog, unless something that the query needs has been dropped.
    pub fn examples(&self, catalog: &Catalog) -> Option<Table> {
        let Training { columns, query, .. } = self.training()?;
        let definition = query.clone()?;
        let is_whole = definition.inputs.iter().all(|input| {
            let mut read = input.columns.iter().filter_map(|column| column.position);
            catalog
                .relation(input.id)
                .is_some_and(|it| read.all(|at| it.table.columns.get(at).is_some_and(|it| !it.dropped)))
        });
        let is_whole = is_whole && super::named_in(&definition).all(|id| catalog.object(id).is_some());
        let columns = columns.iter().map(|(name, ty)| TableColumn::new(name, *ty)).collect();
        let kind = TableKind::View { definition, check: None };
        is_whole.then(|| Table::new(self.id, self.schema.clone(), self.name.clone(), kind, columns))
    }
}

impl Training {
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }
}

impl Catalog {
    pub fn model(&self, id: ObjectId) -> Option<&Arc<Model>> {
        if let Object::Model(model) = self.object(id)? { Some(model) } else { None }
    }

    /// In order of id.
    pub fn models(&self) -> impl Iterator<Item = &Arc<Model>> {
        self.listed_of(NamedKind::Model).filter_map(|object| self.model(object.id()))
    }

    /// The one that a string names, as SQL would write it. With a `user`, a schema that it gives takes `USAGE`.
    pub fn model_named(&self, search_path: &[String], written: &str, user: Option<ObjectId>) -> Result<&Arc<Model>> {
        let missing = || {
            error!(UNDEFINED_OBJECT, "model \"{written}\" does not exist")
                .with_hint("Train or load one with CREATE MODEL, and give its name.")
        };
        let name = crate::settings::object_name(written).map_err(|_| missing())?;
        if let Some((schema, role)) = name.schema.as_deref().filter(|it| self.schema(it).is_some()).zip(user)
            && !self.allows_in_schema(role, schema, Privileges::USAGE)
        {
            return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied for schema {schema}"));
        }
        let schemas = name.schema.as_ref().map_or(search_path, std::slice::from_ref);
        let mut reachable = schemas.iter().flat_map(|schema| self.models().filter(move |it| it.schema == *schema));
        reachable.find(|model| model.name == name.name).ok_or_else(|| {
            let known = self.models().filter(|model| schemas.contains(&model.schema)).map(|model| &*model.name);
            missing().suggesting(&name.name, known)
        })
    }
}

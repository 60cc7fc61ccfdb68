//! The stored form of a model.

use serde::{Deserialize, Serialize};
use weir_plan::ObjectId;
use weir_storage::TableId;
use weir_types::{Timestamp, Type};

use super::relation::StoredDefinition;
use crate::catalog::{Model, Recipe, Training, Weights, WeightsOrigin};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredModel {
    schema: String,
    name: String,
    recipe: StoredRecipe,
    weights: Option<StoredWeights>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredRecipe {
    /// Each column has the oid of its type.
    Trained {
        options: Vec<(String, String)>,
        columns: Vec<(String, u32)>,
        query: Option<Box<StoredDefinition>>,
    },
    Loaded(String),
}

#[derive(Serialize, Deserialize)]
struct StoredWeights {
    table: u32,
    files: Vec<(String, u64)>,
    created: i64,
    #[serde(with = "StoredOrigin")]
    origin: WeightsOrigin,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "WeightsOrigin", rename_all = "snake_case")]
enum StoredOrigin {
    Rows(u64),
    Transformer {
        labels_words: bool,
        architecture: String,
        labels: Vec<String>,
        parameters: u64,
        commit: Option<String>,
    },
}

impl StoredModel {
    pub fn new(Model { schema, name, recipe, weights, .. }: Model) -> StoredModel {
        let recipe = match recipe {
            Recipe::Loaded(place) => StoredRecipe::Loaded(place),
            Recipe::Trained(training) => {
                let Training { options, columns, query } = *training;
                let columns = columns.into_iter().map(|(name, ty)| (name, ty.oid())).collect();
                StoredRecipe::Trained { options, columns, query: query.map(|query| Box::new(query.into())) }
            }
        };
        let weights = weights.map(|Weights { table, files, created, origin, .. }| StoredWeights {
            table: table.0,
            files,
            created: created.0,
            origin,
        });
        StoredModel { schema, name, recipe, weights }
    }

    /// `None` if one of its types is unknown.
    pub fn load(self, id: ObjectId) -> Option<Model> {
        let StoredModel { schema, name, recipe, weights } = self;
        let recipe = match recipe {
            StoredRecipe::Loaded(place) => Recipe::Loaded(place),
            StoredRecipe::Trained { options, columns, query } => {
                let columns = columns.into_iter().map(|(name, oid)| Some((name, Type::from_oid(oid, -1)?)));
                let (columns, query) = (columns.collect::<Option<_>>()?, query.map(|query| (*query).into()));
                Recipe::Trained(Box::new(Training { options, columns, query }))
            }
        };
        let weights = weights.map(|StoredWeights { table, files, created, origin }| Weights {
            table: TableId(table),
            files,
            created: Timestamp(created),
            origin,
            slot: Default::default(),
        });
        Some(Model { id, schema, name, recipe, weights })
    }
}

//! The stored form of an expectation.

use serde::{Deserialize, Serialize};
use weir_plan::{Expectation, ObjectId, OnViolation};

use super::relation::StoredDefinition;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredExpectation {
    table: u32,
    name: String,
    #[serde(with = "StoredAction")]
    action: OnViolation,
    condition: StoredDefinition,
    counts: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "OnViolation", rename_all = "snake_case")]
enum StoredAction {
    Warn,
    Reject,
    Fail,
}

impl StoredExpectation {
    pub fn new(Expectation { table, name, action, condition, counts, .. }: Expectation) -> StoredExpectation {
        StoredExpectation { table: table.0, name, action, condition: condition.into(), counts: counts.0 }
    }

    pub fn load(self, id: ObjectId) -> Expectation {
        let StoredExpectation { table, name, action, condition, counts } = self;
        Expectation { id, table: ObjectId(table), name, action, condition: condition.into(), counts: ObjectId(counts) }
    }
}
